#pragma once

namespace rollup::citus {

// Sets catalog::nodes.
void install_nodes();

}  // namespace rollup::citus
