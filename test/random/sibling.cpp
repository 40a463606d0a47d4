#include "random/sibling.h"

#include <set>

namespace rollup::test {
namespace {

/// One word has become another, in one place or several.
bool differ_in_one_word(const Rollup& one, const Rollup& other) {
    const Strings before = words_of(text_of(one));
    const Strings after = words_of(text_of(other));
    if (before.size() != after.size()) return false;
    std::set<std::pair<std::string, std::string>> changes;
    for (size_t i = 0; i < before.size(); ++i) {
        if (before[i] != after[i]) changes.emplace(before[i], after[i]);
    }
    return changes.size() == 1;
}

}  // namespace

// Generating it again from edited choices keeps the rules that give a query one right answer. Editing the text would
// not.
std::optional<Rollup> sibling_of(Dice& dice, const Schema& schema, const Rollup& original, const std::string& name) {
    for (int tries = 0; tries < 60; ++tries) {
        Choices edited = original.choices;
        const size_t at = dice.below(edited.size());
        edited[at] += dice.between(1, 5);
        Rollup sibling = with_query(Dice(edited), schema, original);
        if (!differ_in_one_word(original, sibling)) continue;
        // The names of its views follow its own.
        sibling.name = name;
        return with_query(Dice(edited), schema, sibling);
    }
    return std::nullopt;
}

}  // namespace rollup::test
