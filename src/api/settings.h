// The settings of the worker, the limits and the shortcuts.
#pragma once

namespace rollup::api {

void define_settings();

}  // namespace rollup::api
