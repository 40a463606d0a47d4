// Tells whether a row is sealed, at a cost that hardly grows with the number of seals. A row is looked up once for each
// heading (seal_keys.h). The seals that have been read are cached, and all those of a heading are read at once when
// that becomes cheaper than further probes.
#pragma once

#include "catalog/seal_conditions.h"
#include "catalog/seal_table.h"

namespace rollup::catalog {

// Which seals count.
struct SealQuestion {
    SealKind least = SealKind::sealed;
    std::vector<int> places;  // of the keys in a row, or -1
    bool of_stage = false;    // see KeysRead::divide()

    auto operator<=>(const SealQuestion&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

// A few conditions, one of which holds for each sealed group, however many seals there are.
struct SealCover {
    core::Strings conditions;
    bool exact = true;        // whether they hold for no other group
    bool is_trivial = false;  // nothing short of "true" would do

    [[nodiscard]] std::string sql() const { return "(" + core::any_of(conditions) + ") IS TRUE"; }
};

// Use it as the owner, under active snapshots that all see the same seals. The caller should reset the current memory
// context between rows.
class SealIndex {
public:
    // Past this many seals, a cover is made of their bounds.
    static constexpr size_t most_conditions = 32;

    SealIndex(Oid table, const std::vector<int>& keys, Oid seals_table);

    [[nodiscard]] bool has(SealKind least) const;
    bool holds(const Datum* values, const bool* nulls, const SealQuestion& question);
    const SealCover& cover(const SealQuestion& question);

private:
    // The seals in one place.
    struct Shelf {
        std::vector<std::pair<int64, int64>> ranges;  // of the exact seals; once merged, sorted and disjoint
        core::Strings conditions;                     // of the other seals
        bool is_merged = false;
        std::unique_ptr<SealConditions> compiled;

        void add(const SealRow& row, const Filing& filing);
        bool reaches(int64 number);
    };

    struct Section {
        std::string heading;  // empty for the seals that are not filed
        SealKind kind;
        std::unordered_map<std::string, Shelf> shelves{};
        int64 probes = 0;
        bool is_whole = false;
    };

    Shelf* shelf_at(Section& section, const std::string& place);
    SealConditions& compiled(const Section& section, Shelf& shelf);
    void add_to_cover(SealCover& plain, core::Strings& bounds, Section& section, const SealQuestion& question);

    SealKeys keys_;
    SealTable table_;
    int64 most_probes_;
    std::vector<Section> sections_;
    std::map<SealQuestion, SealCover> covers_;
    std::unique_ptr<MemoryContextData, void (*)(MemoryContext)> memory_;  // of the compiled conditions
    Size most_bytes_ = Size{32} * 1024 * 1024;
};

}  // namespace rollup::catalog
