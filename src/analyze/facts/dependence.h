#pragma once

namespace rollup::analyze {

// Which of the pinned settings a value depends on. Each includes those before it.
enum class Dependence { none, abbreviations, time_zone, all_settings };

}  // namespace rollup::analyze
