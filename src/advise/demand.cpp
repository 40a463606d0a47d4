// The keys and measures that a query calls for.
#include "advise/demand.h"

#include "advise/finding.h"
#include "advise/normalised.h"
#include "analyze/facts/purity.h"
#include "analyze/flat.h"
#include "analyze/translate/aggregates.h"
#include "pg/catalog.h"
#include "pg/time_spans.h"
#include "rewrite/arithmetic.h"
#include "rewrite/rewrite.h"
#include "rewrite/sameness.h"
#include "rewrite/time/steps.h"

namespace rollup::advise {
namespace {

bool is_time(Oid type) { return type == TIMESTAMPOID || type == TIMESTAMPTZOID; }

bool is_truncation(const FuncExpr* call) {
    return call != nullptr &&
           (call->funcid == F_DATE_TRUNC_TEXT_TIMESTAMP || call->funcid == F_DATE_TRUNC_TEXT_TIMESTAMPTZ);
}

// Whether a bound moves with every tick of the clock, and so falls on no bucket's edge.
bool slides(Node* bound) {
    bool found = false;
    pg::walk(bound, [&](Node* node, int) {
        const bool is_call = IsA(node, FuncExpr) || IsA(node, SQLValueFunction);
        if (is_truncation(PG_AS(FuncExpr, node)) || (is_call && pg::type_of(node) == DATEOID)) return false;
        found = found || analyze::purity_of(node).kind != analyze::Purity::pure;
        return true;
    });
    return found;
}

bool coarsens(const FuncExpr* call) {
    constexpr std::array<std::string_view, 7> names{"date_trunc", "date_bin", "date",     "floor",
                                                    "extract",    "to_char",  "date_part"};
    return call != nullptr && pg::is_builtin(call->funcid) &&
           core::holds(names, std::string_view(pg::call(get_func_name, call->funcid)));
}

// The fix runs the expression with the rights of whoever takes the advice, and any role may have written it.
bool is_safe(Node* node) {
    if (analyze::purity_of(node).kind != analyze::Purity::pure || IsA(node, SubLink)) return false;
    if (IsA(node, CoerceToDomain) || (IsA(node, CoerceViaIO) && !pg::is_builtin(pg::type_of(node)))) return false;
    if (const auto* value = PG_AS(Const, node); value != nullptr && !pg::is_builtin(value->consttype))
        return pg::call(type_is_enum, value->consttype);
    return std::ranges::all_of(analyze::functions_of(node), [](Oid function) {
        const Oid owner = pg::row_of<Form_pg_proc>(pg::cached_row(PROCOID, function))->proowner;
        return owner == GetUserId() || pg::call(superuser_arg, owner);
    });
}

bool can_be_rerolled(const Aggref* call, const std::string& name) {
    constexpr std::array counts{"count", "bool_and", "bool_or", "every", "bit_and", "bit_or"};
    constexpr std::array sums{"sum", "avg", "variance", "var_pop", "var_samp", "stddev", "stddev_pop", "stddev_samp"};
    if (!pg::is_builtin(call->aggfnoid) || call->aggorder != NIL)
        return call->aggkind == AGGKIND_ORDERED_SET && pg::is_builtin(call->aggfnoid);
    const bool of_floats = call->aggtype == FLOAT4OID || call->aggtype == FLOAT8OID;
    if (name == "min" || name == "max") return of_floats || rewrite::has_one_spelling(analyze::arguments_of(call)[0]);
    // A sum of floats depends on the order of its terms.
    return core::holds(counts, name) || (core::holds(sums, name) && (!of_floats || rewrite::rewrites_floats));
}

class DemandReader {
public:
    explicit DemandReader(const Query* level) : flat_(analyze::flatten(level)), query_(flat_.query) {}

    std::optional<Demand> read() {
        for (Node* clause : {pg::node(query_->targetList), query_->havingQual}) {
            pg::walk(clause, [&](Node* node, int depth) {
                auto* call = PG_AS(Aggref, node);
                if (call != nullptr && static_cast<int>(call->agglevelsup) == depth) calls_.push_back(call);
                return true;
            });
        }
        if (query_->groupingSets != NIL || !choose_table()) return std::nullopt;
        for (Node* key : analyze::group_expressions(query_)) need(key, true);
        for (Node* condition : flat_.conditions) need(condition, false);
        need(pg::node(query_->jointree), false);  // the conditions of outer joins
        need(pg::node(flat_.entry(table_)->securityQuals), false);
        demand_.measures["count(*)"] = "count";
        for (Aggref* call : calls_) add_measure(call);
        return possible_ ? std::optional(demand_) : std::nullopt;
    }

private:
    // Chooses the largest table. The others are taken for dimensions, to be joined to the rollup.
    bool choose_table() {
        if (std::ranges::any_of(pg::items<RangeTblEntry>(query_->rtable), &RangeTblEntry::lateral)) return false;
        double most = 0;
        std::vector<int> tables = flat_.tables;
        std::ranges::copy(flat_.padded_tables, std::back_inserter(tables));
        for (const int index : tables) {
            const RangeTblEntry* entry = flat_.entry(index);
            const double rows = estimated_rows(analyze::Source{entry->relid, entry->inh}.tables());
            if (rows <= most) continue;
            most = rows;
            table_ = index;
            demand_.source = {entry->relid, entry->inh};
        }
        return most > 0;
    }

    [[nodiscard]] const Var* own_column(const void* node, int depth = 0) const {
        const auto* var = PG_AS(Var, node);
        const bool is_own =
            var != nullptr && static_cast<int>(var->varno) == table_ && static_cast<int>(var->varlevelsup) == depth;
        return is_own ? var : nullptr;
    }

    [[nodiscard]] bool reads_table(Node* tree) const {
        return pg::contains(tree, [&](Node* node, int depth) { return own_column(node, depth) != nullptr; });
    }

    // Whether a rollup's query can hold the expression as it stands.
    [[nodiscard]] bool is_storable(Node* expression) const {
        return !has_lost_constant(expression) && !pg::contains(expression, [&](Node* node, int) {
            return IsA(node, Var) ? own_column(node) == nullptr || own_column(node)->varattno <= 0 : !is_safe(node);
        });
    }

    [[nodiscard]] std::string column(size_t attribute) const {
        return pg::column_name(demand_.source.relation, static_cast<int>(attribute));
    }

    [[nodiscard]] std::string sql(Node* expression) const {
        return analyze::expression_sql(expression, [&](size_t attribute) { return column(attribute); });
    }

    [[nodiscard]] std::string first_column(Node* expression) const {
        std::string name;
        pg::walk(expression, [&](Node* node, int) {
            if (name.empty() && own_column(node) != nullptr) name = column(own_column(node)->varattno);
            return true;
        });
        return name;
    }

    void add_key(Node* expression, bool grouped) {
        // A group of 1.0 and 1.00 shows either, and a rollup might hold the other.
        possible_ = possible_ && (!grouped || rewrite::has_one_spelling(expression));
        Demand::Key& key = demand_.keys[sql(expression)];
        key.name = first_column(expression);
        key.is_grouped_by = key.is_grouped_by || grouped;
        const auto* cast = PG_AS(FuncExpr, expression);
        if (cast == nullptr || (cast->funcid != F_DATE_TIMESTAMP && cast->funcid != F_DATE_TIMESTAMPTZ)) return;
        if (const Var* time = own_column(static_cast<Node*>(linitial(cast->args)))) {
            key.day_of = time->varattno;
            key.name += "_date";
        }
    }

    bool add_truncation(const FuncExpr* call) {
        if (!is_truncation(call)) return false;
        const Var* time = own_column(static_cast<Node*>(lsecond(call->args)));
        const auto* unit = PG_AS(Const, static_cast<Node*>(linitial(call->args)));
        if (time == nullptr || unit == nullptr) return false;
        const std::map<int, Grain> grains{
            {DTK_MINUTE, Grain::minute}, {DTK_HOUR, Grain::hour},     {DTK_DAY, Grain::day},   {DTK_WEEK, Grain::day},
            {DTK_MONTH, Grain::month},   {DTK_QUARTER, Grain::month}, {DTK_YEAR, Grain::month}};
        const std::string word = unit->constisnull ? "" : pg::to_string(unit->constvalue);
        const auto known = grains.find(pg::call([&] { return pg::time_unit(word); }));
        if (known == grains.end() && !unit->constisnull) return false;
        demand_.add_bucket(time->varattno, {unit->constisnull ? Grain::day : known->second, unit->constisnull});
        return true;
    }

    // Any other bucket of a time, whose unit or zone the text no longer shows.
    bool add_unknown_bucket(Node* call) {
        if (!coarsens(PG_AS(FuncExpr, call)) || !has_lost_constant(call)) return false;
        std::set<int> times;
        const bool is_chain = !pg::contains(call, [&](Node* node, int) {
            if (const Var* time = own_column(node); time != nullptr && is_time(time->vartype))
                return times.insert(time->varattno).second && times.size() > 1;
            return !IsA(node, Const) && !IsA(node, List) && !rewrite::called_by(node);
        });
        if (!is_chain || times.empty()) return false;
        demand_.add_bucket(*times.begin(), {Grain::hour, true});
        return true;
    }

    // Only "time >= start" and "time < end" can take whole buckets.
    bool add_range(const OpExpr* comparison) {
        if (comparison == nullptr || list_length(comparison->args) != 2) return false;
        std::vector<Node*> sides = pg::items<Node>(comparison->args);
        const bool flipped = own_column(sides[0]) == nullptr;
        if (flipped) std::swap(sides[0], sides[1]);
        const Var* time = own_column(sides[0]);
        if (time == nullptr || !is_time(time->vartype) || pg::call(contain_var_clause, sides[1])) return false;
        const std::optional<rewrite::Rising> forms = rewrite::rising_forms(comparison, flipped);
        if (!forms || forms->strategy == BTEqualStrategyNumber) return false;
        const bool is_ragged = slides(sides[1]) || forms->strategy == BTGreaterStrategyNumber ||
                               forms->strategy == BTLessEqualStrategyNumber;
        demand_.add_bucket(time->varattno, {Grain::day, is_ragged || pg::type_of(sides[1]) != DATEOID, is_ragged});
        return true;
    }

    // Adds the keys from which the expression can be computed. A condition's operands become keys, and never the
    // condition, so that the rollup serves other constants too.
    void need(Node* expression, bool grouped) {
        pg::walk(expression, [&](Node* node, int depth) {
            if (const auto* var = PG_AS(Var, node)) {
                if (own_column(var, depth) == nullptr) return false;
                possible_ = possible_ && depth == 0 && var->varattno > 0;
                if (possible_) add_key(node, grouped);
                return false;
            }
            possible_ = possible_ && analyze::purity_of(node).kind != analyze::Purity::is_volatile;
            if (depth > 0) return true;
            if (add_truncation(PG_AS(FuncExpr, node)) || add_unknown_bucket(node) || add_range(PG_AS(OpExpr, node)))
                return false;
            const bool computes = IsA(node, FuncExpr) || IsA(node, OpExpr) || IsA(node, CoerceViaIO);
            if (!computes || pg::type_of(node) == BOOLOID || !reads_table(node) || !is_storable(node)) return true;
            add_key(node, grouped);
            return false;
        });
    }

    void add_measure(Aggref* call) {
        const std::string name = pg::call(get_func_name, call->aggfnoid);
        possible_ = possible_ && call->agglevelsup == 0 && can_be_rerolled(call, name);
        if (!possible_) return;
        Aggref* measure = pg::copy(call);
        const bool needs_values = call->aggdistinct != NIL || call->aggkind == AGGKIND_ORDERED_SET;
        if (!is_storable(pg::node(call->aggfilter)) || needs_values)
            need(pg::node(std::exchange(measure->aggfilter, nullptr)), false);
        if (call->aggstar && measure->aggfilter == nullptr) return;
        Node* argument = call->aggstar ? nullptr : analyze::arguments_of(call)[0];
        if (needs_values) return need(argument, false);
        if (name == "count" && PG_AS(Const, argument) != nullptr && measure->aggfilter == nullptr) return;
        if (is_storable(pg::node(measure))) {
            demand_.measures[sql(pg::node(measure))] = name + "_" + first_column(pg::node(measure));
        } else {
            possible_ = measure->aggfilter == nullptr && core::holds(std::array{"sum", "avg", "count"}, name);
            if (possible_) add_totals(name, argument);
        }
    }

    // For an argument with lost constants, adds measures for what it is computed from: the results of a CASE, or the
    // operands of a product or a sum.
    void add_totals(const std::string& name, Node* value) {
        if (!reads_table(value)) return;
        if (is_storable(value)) {
            demand_.measures[fmt::format("{}({})", name, sql(value))] = name + "_" + first_column(value);
        } else if (const auto* choice = PG_AS(CaseExpr, value)) {
            need(pg::node(choice->arg), false);
            for (const CaseWhen* when : pg::items<CaseWhen>(choice->args)) {
                need(pg::node(when->expr), false);
                add_totals(name, pg::node(when->result));
            }
            add_totals(name, pg::node(choice->defresult));
        } else {
            using rewrite::Arithmetic;
            const auto call = rewrite::called_by(value);
            constexpr std::array linear{Arithmetic::plus, Arithmetic::minus, Arithmetic::times, Arithmetic::widening};
            possible_ = possible_ && call && core::holds(linear, rewrite::arithmetic_of(*call)) &&
                        std::ranges::count_if(call->arguments, [&](Node* side) { return reads_table(side); }) == 1;
            for (Node* side : possible_ ? call.value().arguments : std::vector<Node*>{}) add_totals(name, side);
        }
    }

    analyze::FlatQuery flat_;
    Query* query_;
    std::vector<Aggref*> calls_;
    int table_ = 0;
    Demand demand_;
    bool possible_ = true;
};

}  // namespace

std::optional<Demand> demand_of(const Query* level) {
    if (!level->hasAggs && level->groupClause == NIL) return std::nullopt;
    return DemandReader(level).read();
}

}  // namespace rollup::advise
