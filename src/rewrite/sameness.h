// When a value that a rollup stored is the very value that the reader's query would compute.
#pragma once

#include "analyze/facts/dependence.h"
#include "catalog/definition.h"

namespace rollup::rewrite {

using analyze::Dependence;

// Whether two equal results of the expression are the same in every way, unlike 1.0 and 1.00.
bool has_one_spelling(Node* expression);

Dependence dependence_of(Node* expression);

// A setting that the expressions depend on and that differs from the rollup's.
std::optional<std::string> differing_setting(const catalog::Options& rollup, Dependence dependence);

std::string time_zone_of(const catalog::Options& rollup);

}  // namespace rollup::rewrite
