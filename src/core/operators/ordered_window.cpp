// A change affects the rows whose frames reach it. Those are computed again, by the server's own window functions,
// from a stretch of stored rows that also holds what their frames reach:
//
//     seed | read only | affected | change and its peers | affected | read only
//
// A frame from the start of the partition is resumed from the seed, whose stored states stand for all rows before it.
// Such a frame reaches a change from every later row. But once a later row comes out as it was, so do all after it.
// So a few changes are first tried with only the next peers as witnesses.
//
// Each layer takes the results of the one below for its input, so their reaches add up, and each has its own seed.
//
// A short partition is one stretch. Once it has grown long, it stays so until the next rebuild.
//
// Peers are put in the order of their bytes. So they stand the same way in every stretch that holds them.
#include "core/evaluation.h"
#include "core/reread.h"

namespace rollup::core {
namespace {

using Layer = OrderedWindow::Layer;
using Function = OrderedWindow::Function;

constexpr int longest_short_partition = 250;
constexpr int witness_ring = -1;
constexpr int64_t most_changes_with_witnesses = 1000;

// The rows that a layer reads lie in the rings up to this one.
int seed_ring(const OrderedWindow& window, const Layer& layer) {
    return 2 * static_cast<int>(&window.layers.back() - &layer + 1);
}

bool is_resumed(const Function& function) { return !function.resumed.empty(); }
bool has_seed(const Layer& layer) { return std::ranges::any_of(layer.functions, is_resumed); }

Reach reach_of(const Layer& layer, Reach Function::*side) {
    Reach reach;
    for (const Function& function : layer.functions) reach.widen(function.*side);
    return reach;
}

// Whether an unchanged witness proves that all later rows are unchanged. It does not if they depend on the states of
// rows before the witness.
bool trusts_witnesses(const OrderedWindow& window) {
    const auto lags = [](const Function& function) { return is_resumed(function) && !function.back.is_none(); };
    return std::none_of(window.layers.begin(), window.layers.end() - 1, has_seed) && has_seed(window.layers.back()) &&
           std::ranges::none_of(window.layers.back().functions, lags);
}

Surroundings surroundings(const OrderedWindow& window, bool with_witnesses) {
    Surroundings wanted;
    for (const Layer& layer : window.layers) {
        wanted.before.push_back({0, reach_of(layer, &Function::ahead)});
        wanted.after.push_back({0, reach_of(layer, &Function::back)});
    }
    if (with_witnesses) {
        wanted.after.push_back({witness_ring, {.groups = 1}});
    } else if (std::ranges::any_of(window.layers, has_seed)) {
        wanted.after.push_back({0, {.rows = std::numeric_limits<int64_t>::max()}});
    }
    for (size_t i = window.layers.size(); i-- > 0;) {
        const Layer& layer = window.layers[i];
        const int last = seed_ring(window, layer);
        wanted.before.push_back({last - 1, reach_of(layer, &Function::back)});
        if (has_seed(layer)) wanted.before.push_back({last, {.groups = 1}, true});
        wanted.after.push_back({last - 1, reach_of(layer, &Function::ahead)});
    }
    return wanted;
}

// The stored columns that are not the input's.
Columns own_columns(const OrderedWindow& window) {
    Columns own = window.kept;
    if (window.is_long) own.push_back(*window.is_long);
    return own;
}

std::string length_test(ColumnId is_long, bool in_stretches) {
    return as(fmt::format("{}count(*) OVER ({} ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) > {}",
                          in_stretches ? column::old + name(is_long) + " OR " : "", OrderedWindow::rows,
                          longest_short_partition),
              name(is_long));
}

// The rows with all functions beside them. They are whole partitions, or else stretches.
std::string with_functions(const OrderedWindow& window, Strings columns, std::string rows, bool in_stretches) {
    const Strings keys = in_stretches ? Strings{column::stretch} : names(window.keys);
    const std::string order = sorted_by(window.order).sql;
    const std::string total_order = window.has_ties ? order + ", _tie" : order;
    const std::string windows =
        fmt::format("\nWINDOW {} AS ({}ORDER BY {}), {} AS ({}ORDER BY {})", OrderedWindow::peers,
                    keys.empty() ? "" : "PARTITION BY " + commas(keys) + " ", order, OrderedWindow::rows,
                    keys.empty() ? "" : "PARTITION BY " + commas(keys) + " ", total_order);
    const Strings tie = window.has_ties ? Strings{as(image(names(window.passed)), "_tie")} : Strings{};
    rows = select(columns + tie, nested(rows, "input")) + "\nORDER BY " + commas(keys + Strings{total_order});
    if (window.has_ties) columns.emplace_back("_tie");
    for (const Layer& layer : window.layers) {
        if (in_stretches) {
            const int last = seed_ring(window, layer);
            rows = select(columns + Strings{as(fmt::format("{} = {}", column::ring, last), OrderedWindow::seed)},
                          nested(rows, "rings"), fmt::format("{} <= {}", column::ring, last));
        }
        for (const std::vector<Computed>& map : layer.maps) {
            rows = select({"*", listed(map)}, nested(rows, "input")) + "\nOFFSET 0";
            for (const Computed& computed : map) columns.push_back(name(computed.column));
        }
        Strings calls = each(layer.functions, [&](const Function& f) {
            return as(in_stretches && is_resumed(f) ? f.resumed : f.expression.sql, name(f.column));
        });
        if (window.is_long && &layer == &window.layers.back())
            calls.push_back(length_test(*window.is_long, in_stretches));
        rows = select(columns + calls, nested(rows, "input")) + windows;
        for (const Function& function : layer.functions) columns.push_back(name(function.column));
    }
    return rows;
}

// The patch, with one more column that says whether a row is a witness.
NamedRows patch_around(const OrderedWindow& window, Evaluation& run, NodeId self, const NamedRows& changes,
                       bool with_witnesses) {
    const NamedRows around = run.machine().surround(Evaluation::step_name("around", self), self, changes,
                                                    surroundings(window, with_witnesses));
    const Strings carried = Strings{column::stretch, column::ring, column::tid} + names(window.passed);
    const Columns own = own_columns(window);
    const Strings old_values = names(own, column::old);
    const Strings list = carried + each(names(own), [](const std::string& c) { return as(c, column::old + c); });
    const Strings stored = names(window.layout().columns);
    const std::string computed =
        with_functions(window, carried + old_values, select(list, around.name, column::keep), true);
    const std::string changed =
        select(Strings{column::tid, "true"} + stored + Strings{fmt::format("{} = {}", column::ring, witness_ring)},
               nested(computed, "computed"),
               fmt::format("{} <= 0 AND ({} IS NULL OR {} <> {})", column::ring, column::tid, image(names(own)),
                           image(old_values)));
    const std::string gone = select(Strings{column::tid, column::keep} + stored + Strings{as("false", "_witness")},
                                    around.name, "NOT " + column::keep);
    return run.run("patch", self, union_all({gone, changed}));
}

}  // namespace

Provided OrderedWindow::provides() const {
    Provided provided{{}, {input}};
    for (const Layer& layer : layers) {
        for (const Function& function : layer.functions) provided.own.push_back(function.column);
    }
    return provided;
}

ColumnSet OrderedWindow::prune(const ColumnSet& needed) {
    ColumnSet read = with(with(needed, keys), sorted_by(order).columns);
    ColumnSet stored = needed;
    const auto keep_read = [&](auto& list) {
        std::erase_if(list, [&](const auto& item) { return read.erase(item.column) == 0; });
        for (const auto& item : list) read = with(std::move(read), item.expression.columns);
    };
    kept.clear();
    for (size_t i = layers.size(); i-- > 0;) {
        Layer& layer = layers[i];
        for (const Function& function : layer.functions) {
            if (!read.contains(function.column)) continue;
            read = with(std::move(read), function.states);
            stored = with(std::move(stored), function.states);
        }
        keep_read(layer.functions);
        for (const Function& function : layer.functions) {
            if (stored.contains(function.column)) kept.push_back(function.column);
        }
        std::for_each(layer.maps.rbegin(), layer.maps.rend(), keep_read);
        std::erase_if(layer.maps, [](const std::vector<Computed>& map) { return map.empty(); });
    }
    // Keys come first. They are mostly narrow, and then fill the alignment padding after `is_long`.
    passed.assign(read.begin(), read.end());
    std::stable_partition(passed.begin(), passed.end(), [&](ColumnId column) { return holds(keys, column); });
    return read;
}

Layout OrderedWindow::layout() const {
    Columns all = passed;
    all.insert(all.end(), kept.begin(), kept.end());
    if (is_long) all.insert(all.begin(), *is_long);
    return {all, keys, false, order, is_long.has_value()};
}

std::string OrderedWindow::fill(Evaluation& run) const {
    return select(names(layout().columns),
                  nested(with_functions(*this, names(passed), run.current(input), false), "computed"));
}

std::optional<NamedRows> OrderedWindow::patch(Evaluation& run, NodeId self) const {
    const std::string net = cancelled(wanted_changes(run, self, run.changes(input)), passed);
    const Strings list = (is_long ? Strings{as("false", name(*is_long))} : Strings{}) + signed_names(passed);
    const NamedRows changes =
        run.run("sorted", self,
                select(list, nested(net, "net")) + "\nORDER BY " + commas(names(keys) + Strings{sorted_by(order).sql}));
    if (changes.rows == 0) return std::nullopt;
    run.note_recompute();
    if (changes.rows <= most_changes_with_witnesses && trusts_witnesses(*this)) {
        NamedRows patch = patch_around(*this, run, self, changes, true);
        if (!run.machine().any(patch, "_witness")) return patch;
    }
    return patch_around(*this, run, self, changes, false);
}

Strings OrderedWindow::structure() const {
    Strings fields = structure_as("ordered window") +
                     Strings{sorted_by(order).sql, has_ties ? "ties" : "", listed(own_columns(*this))};
    for (const Layer& layer : layers) {
        for (const std::vector<Computed>& map : layer.maps) fields.push_back(listed(map));
        for (const Function& function : layer.functions)
            fields.push_back(as(function.expression.sql, name(function.column)));
    }
    return fields;
}

}  // namespace rollup::core
