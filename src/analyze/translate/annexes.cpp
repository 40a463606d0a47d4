#include "analyze/translate/annexes.h"

#include "analyze/translate/aggregates.h"

namespace rollup::analyze {
namespace {

// Aggregates over a group's runs. They take the arguments for the {runs} and their {order}, and the direct one.
const char* answer_from_runs(Oid function) {
    switch (function) {
        case F_PERCENTILE_DISC_FLOAT8_ANYELEMENT:
            return "(rollup.discrete_of_runs({runs}, ARRAY[{fractions}] {order}))[1]";
        case F_PERCENTILE_DISC__FLOAT8_ANYELEMENT:
            return "rollup.discrete_of_runs({runs}, {fractions} {order})";
        case F_PERCENTILE_CONT_FLOAT8_FLOAT8:
        case F_PERCENTILE_CONT_FLOAT8_INTERVAL:
            return "(rollup.continuous_of_runs({runs}, ARRAY[{fractions}] {order}))[1]";
        case F_PERCENTILE_CONT__FLOAT8_FLOAT8:
        case F_PERCENTILE_CONT__FLOAT8_INTERVAL:
            return "rollup.continuous_of_runs({runs}, {fractions} {order})";
        case F_MODE:
            return "rollup.commonest_of_runs({runs} {order})";
        default:
            return nullptr;
    }
}

// The stage's annex with these contents. If there is none, it is made, and `add_columns` gives the contents their
// columns.
template <typename Contents>
std::pair<NodeId, Contents> annex_with(core::Plan& plan, const core::Aggregate& stage, Contents contents,
                                       const std::function<void(Contents&)>& add_columns) {
    for (const NodeId node : stage.annexes()) {
        const auto* same = std::get_if<Contents>(&std::get<core::Annex>(plan.nodes[node].op).contents);
        if (same != nullptr && same->identity() == contents.identity()) return {node, *same};
    }
    add_columns(contents);
    return {plan.add(core::Annex{stage.input, stage.keys, stage.rereads.sql, contents}), contents};
}

std::optional<core::Part::Answer> from_runs(core::Plan& plan, const core::Aggregate& stage, const Aggref* call,
                                            const core::Call& described) {
    const char* answer = answer_from_runs(call->aggfnoid);
    if (answer == nullptr) return std::nullopt;
    Node* argument = arguments_of(call)[0];
    const std::optional<bool> descending = is_descending(argument, linitial_node(SortGroupClause, call->aggorder));
    if (!descending || analyze::operand_of(pg::type_of(argument)) == core::array || pg::type_of(argument) == RECORDOID)
        return std::nullopt;

    const core::Type type = Builder::describe(pg::type_of(argument), pg::collation_of(argument));
    std::string value = described.arguments[0].sql;
    if (!described.filter.sql.empty()) value = fmt::format("CASE WHEN {} THEN {} END", described.filter.sql, value);
    const auto [node, runs] =
        annex_with<core::SortedRuns>(plan, stage, {core::typed(value, type)}, [&](core::SortedRuns& made) {
            made.low = plan.add(core::Column{type});
            made.total = plan.add(core::Column{{"bigint"}});
            made.most = plan.add(core::Column{{"bigint"}});
            made.sorted = plan.add(core::Column{{type.sql + "[]", type.collation}});
            made.counts = plan.add(core::Column{{"bigint[]"}});
        });
    const bool is_mode = call->aggdirectargs == NIL;
    const std::string arguments =
        fmt::format("{}, {}", core::listed({runs.sorted, runs.counts, is_mode ? runs.most : runs.total}), *descending);
    const std::string fractions = is_mode ? "" : Builder::render(pg::items<Node>(call->aggdirectargs)[0]).sql;
    return {{node, fmt::format(fmt::runtime(answer), fmt::arg("runs", arguments), fmt::arg("fractions", fractions),
                               fmt::arg("order", "ORDER BY " + core::name(runs.low) + " NULLS FIRST"))}};
}

std::optional<core::Part::Answer> from_digest(core::Plan& plan, const core::Aggregate& stage, const Aggref* call,
                                              const core::Call& described) {
    // The other arguments make the digest. The last says what is asked of it, such as a percentile, and must read no
    // column.
    if (!is_estimate(call) || !described.arguments.back().columns.empty()) return std::nullopt;
    core::Strings arguments = core::each(described.arguments, std::mem_fn(&core::Expr::sql));
    arguments.pop_back();

    // The digest's type and the aggregate that makes it are both called tdigest.
    const std::string tdigest = described.schema + ".tdigest";
    const std::string making = fmt::format("{}({})", tdigest, core::commas(arguments));
    const auto [node, made] =
        annex_with<core::Digest>(plan, stage, {making, described.filter.sql, tdigest},
                                 [&](core::Digest& digest) { digest.digest = plan.add(core::Column{{tdigest}}); });
    return {{node, fmt::format("{}({}, {})", pg::function_sql(call->aggfnoid), core::name(made.digest),
                               described.arguments.back().sql)}};
}

}  // namespace

bool is_estimate(const Aggref* call) {
    const std::string name = call->aggorder == NIL && call->aggdistinct == NIL ? identify(call).known_as : "";
    return name == "tdigest.tdigest_percentile" || name == "tdigest.tdigest_percentile_of";
}

std::optional<std::string> add_annex(Builder& builder, core::Aggregate& stage, core::Part& part, const Aggref* call,
                                     const core::Call& described) {
    const char* how = "keeps its values in sorted runs, of which a change rewrites one";
    part.answer = from_runs(builder.plan, stage, call, described);
    if (!part.answer) {
        how = "keeps a digest that takes in new rows, and is read again when it loses one";
        part.answer = from_digest(builder.plan, stage, call, described);
    }
    if (!part.answer) return std::nullopt;
    return fmt::format("a group of {} rows or more {}; a smaller one is read again when it is touched",
                       core::Annex::large_group, how);
}

}  // namespace rollup::analyze
