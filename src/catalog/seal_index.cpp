#include "catalog/seal_index.h"

#include "pg/nodes.h"

namespace rollup::catalog {
namespace {

// Reading a page of seals costs about as much as this many probes.
constexpr int64 probes_for_each_page = 4;

// The smallest box around several others. Only the numeric bounds are kept.
struct Hull {
    std::vector<Extent> extents{};

    void add(const Box& box) {
        if (extents.empty()) extents = box.extents;
        for (size_t key = 0; key < extents.size(); key++) {
            if (box.extents[key].kind != Extent::values) extents[key].kind = Extent::any;
            extents[key].low = std::min(extents[key].low, box.extents[key].low);
            extents[key].high = std::max(extents[key].high, box.extents[key].high);
        }
    }

    // The bounds as a condition, or empty for none. If any time key is bounded, only times are used, since a source is
    // most often indexed or partitioned by them.
    [[nodiscard]] std::string sql(const SealKeys& keys) const {
        for (const bool only_times : {true, false}) {
            core::Strings terms;
            for (size_t key = 0; key < extents.size(); key++) {
                if (extents[key].kind != Extent::values || (only_times && !keys.is_time(key))) continue;
                for (const auto& [op, number] :
                     {std::pair(">=", extents[key].low), std::pair("<=", extents[key].high)}) {
                    const std::string value = keys.literal(key, number);
                    if (!value.empty()) terms.push_back(fmt::format("{} {} {}", SealKeys::name(key + 1), op, value));
                }
            }
            if (!terms.empty()) return core::all_of(terms);
        }
        return "";
    }
};

}  // namespace

void SealIndex::Shelf::add(const SealRow& row, const Filing& filing) {
    if (!filing.exact) return conditions.push_back(row.condition());
    if (filing.low <= filing.high) ranges.emplace_back(filing.low, filing.high);
}

bool SealIndex::Shelf::reaches(int64 number) {
    if (!std::exchange(is_merged, true) && ranges.size() > 1) {
        std::ranges::sort(ranges);
        size_t last = 0;
        for (const auto& range : ranges) {
            if (range.first > ranges[last].second) ranges[++last] = range;
            ranges[last].second = std::max(ranges[last].second, range.second);
        }
        ranges.resize(last + 1);
    }
    const auto found = std::ranges::partition_point(ranges, [&](const auto& range) { return range.second < number; });
    return found != ranges.end() && found->first <= number;
}

SealIndex::SealIndex(Oid table, const std::vector<int>& keys, Oid seals_table)
    : keys_(table, keys),
      table_(seals_table),
      most_probes_(probes_for_each_page * table_.pages()),
      memory_(
          pg::call([] { return AllocSetContextCreate(CacheMemoryContext, "rollup seals", ALLOCSET_DEFAULT_SIZES); }),
          MemoryContextDelete) {
    table_.each_unfiled(keys_, [&](const SealRow& row) {
        auto section = std::ranges::find(sections_, row.kind(), &Section::kind);
        if (section == sections_.end()) section = sections_.insert(section, Section{"", row.kind(), {}, 0, true});
        section->shelves[""].conditions.push_back(row.condition());
        return true;
    });
    for (const std::string& heading : table_.headings(keys_)) sections_.push_back({heading, kind_at(heading)});
}

bool SealIndex::has(SealKind least) const {
    return std::ranges::any_of(sections_, [&](const Section& section) { return section.kind >= least; });
}

// A section changes only once its rows have been read, since a cancel may come in between.
SealIndex::Shelf* SealIndex::shelf_at(Section& section, const std::string& place) {
    if (const auto found = section.shelves.find(place); found != section.shelves.end()) return &found->second;
    if (section.is_whole) return nullptr;
    std::unordered_map<std::string, Shelf> read;
    const auto add = [&](const SealRow& row) {
        const Filing filing = row.filing().value();
        read[filing.place].add(row, filing);
        return true;
    };
    const bool is_last = ++section.probes > most_probes_;
    is_last ? table_.each_under(section.heading, add) : table_.each_at(place, PG_INT64_MIN, add);
    section.shelves.merge(read);
    section.is_whole = is_last;
    const auto found = section.shelves.find(place);
    return found != section.shelves.end() ? &found->second : nullptr;
}

SealConditions& SealIndex::compiled(const Section& section, Shelf& shelf) {
    if (shelf.compiled) return *shelf.compiled;
    if (MemoryContextMemAllocated(memory_.get(), true) > most_bytes_) {
        for (Section& each : sections_) {
            for (auto& [place, other] : each.shelves) other.compiled.reset();
        }
        MemoryContextReset(memory_.get());
    }
    const Size before = MemoryContextMemAllocated(memory_.get(), true);
    shelf.compiled = std::make_unique<SealConditions>(keys_, shelf.conditions, section.heading, memory_.get());
    // Raises the limit for a large shelf, so that it is not evicted and compiled again and again.
    if (shelf.conditions.size() > most_conditions)
        most_bytes_ += 8 * (MemoryContextMemAllocated(memory_.get(), true) - before);
    return *shelf.compiled;
}

bool SealIndex::holds(const Datum* values, const bool* nulls, const SealQuestion& question) {
    const KeyedRow row{values, nulls, question.places};
    for (Section& section : sections_) {
        if (section.kind < question.least) continue;
        const std::optional<Filing> at = section.heading.empty() ? Filing{} : keys_.find(section.heading, row);
        Shelf* shelf = at ? shelf_at(section, at->place) : nullptr;
        if (shelf == nullptr) continue;
        if (shelf->reaches(at->low)) return true;
        if (!shelf->conditions.empty() && compiled(section, *shelf).any_holds(row, question.of_stage)) return true;
    }
    return false;
}

// Adds the section's conditions to `plain`, stopping once there are more than most_conditions. `bounds` gets the same
// conditions or, where possible, one that covers them all.
void SealIndex::add_to_cover(SealCover& plain, core::Strings& bounds, Section& section, const SealQuestion& question) {
    for (size_t key = 0; key + 1 < section.heading.size(); key++) {
        if (section.heading[key + 1] != '-' && question.places[key] < 0) return;
    }
    core::Strings own;
    const auto add = [&](const std::string& condition, bool exact) {
        if (exact || !question.of_stage || keys_read(keys_.parse(condition)).divide(question.places))
            own.push_back(condition);
    };
    Hull hull;
    if (section.heading.empty()) {
        for (const std::string& condition : section.shelves.at("").conditions) {
            if (own.size() <= most_conditions) add(condition, false);
        }
    } else {
        table_.each_under(section.heading, [&](const SealRow& row) {
            const Filing filing = row.filing().value();
            if (own.size() <= most_conditions) add(row.condition(), filing.exact);
            hull.add(keys_.box_at(filing));
            return true;
        });
    }
    std::ranges::copy(own, std::back_inserter(plain.conditions));
    const std::string around = own.size() > 1 ? hull.sql(keys_) : "";
    std::ranges::copy(around.empty() ? own : core::Strings{around}, std::back_inserter(bounds));
}

const SealCover& SealIndex::cover(const SealQuestion& question) {
    if (const auto found = covers_.find(question); found != covers_.end()) return found->second;
    SealCover result;
    core::Strings bounds;
    for (Section& section : sections_) {
        if (section.kind >= question.least) add_to_cover(result, bounds, section, question);
    }
    if (result.conditions.size() > most_conditions)
        result = bounds.size() <= most_conditions ? SealCover{bounds, false} : SealCover{{"true"}, false, true};
    return covers_[question] = result;
}

}  // namespace rollup::catalog
