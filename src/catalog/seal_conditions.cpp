#include "catalog/seal_conditions.h"

#include "pg/nodes.h"
#include "pg/rows.h"

namespace rollup::catalog {

SealConditions::SealConditions(const SealKeys& keys, const core::Strings& conditions, std::string_view heading,
                               MemoryContext memory)
    : memory_(memory) {
    TupleDesc descriptor = pg::describe(core::each(keys.columns(), [](const ColumnSpec& key) {
        return pg::Column{"", key.type, key.collation};
    }));
    context_ = pg::call_in(memory_, [&] {
        // Whatever a condition allocates is freed by the caller, row by row.
        ExprContext* context = makeNode(ExprContext);
        context->ecxt_per_query_memory = memory_;
        context->ecxt_scantuple = MakeSingleTupleTableSlot(CreateTupleDescCopy(descriptor), &TTSOpsVirtual);
        return context;
    });
    for (const std::string& condition : conditions) {
        pg::check_interrupts();
        const pg::ScratchMemory scratch;
        Node* tree = keys.parse(condition);
        Expr* planned = pg::call(expression_planner, reinterpret_cast<Expr*>(tree));
        add({pg::call_in(memory_, [&] { return static_cast<Node*>(copyObjectImpl(planned)); }), keys_read(tree)},
            heading);
    }
    for (auto& [key, axis] : axes_) axis.sort();
}

int SealConditions::Axis::compare(Datum a, Datum b) const {
    pg::check_interrupts();
    return DatumGetInt32(pg::call(FunctionCall2Coll, &type->cmp_proc_finfo, collation, a, b));
}

void SealConditions::Axis::sort() {
    std::ranges::sort(entries, [&](const Entry& a, const Entry& b) {
        if (a.low || b.low) return !a.low || (b.low && compare(*a.low, *b.low) < 0);
        return a.high && (!b.high || compare(*a.high, *b.high) < 0);
    });
    const Entry* before = nullptr;
    for (Entry& entry : entries) {
        const bool raises = before == nullptr || !entry.high ||
                            (before->highest_so_far && compare(*entry.high, *before->highest_so_far) > 0);
        entry.highest_so_far = raises ? entry.high : before->highest_so_far;
        before = &entry;
    }
}

// For a comparison of a key with a constant, or with any of a list.
std::optional<SealConditions::Bounds> SealConditions::bounds_of(Node* term) {
    const auto* op = PG_AS(OpExpr, term);
    const auto* any = PG_AS(ScalarArrayOpExpr, term);
    const List* sides = op != nullptr ? op->args : any != nullptr && any->useOr ? any->args : NIL;
    if (list_length(sides) != 2) return std::nullopt;
    const auto* key = PG_AS(Var, linitial(sides));
    const auto* bound = PG_AS(Const, lsecond(sides));
    if (key == nullptr || bound == nullptr || bound->constisnull ||
        (op != nullptr ? bound->consttype : pg::call(get_element_type, bound->consttype)) != key->vartype ||
        (op != nullptr ? op->inputcollid : any->inputcollid) != key->varcollid)
        return std::nullopt;
    TypeCacheEntry* type =
        pg::call(lookup_type_cache, key->vartype, TYPECACHE_BTREE_OPFAMILY | TYPECACHE_CMP_PROC_FINFO);
    const int strategy = pg::call(get_op_opfamily_strategy, op != nullptr ? op->opno : any->opno, type->btree_opf);
    if (strategy == 0 || type->cmp_proc == InvalidOid) return std::nullopt;
    const Axis& axis = axes_.try_emplace(key->varattno - 1, Axis{type, key->varcollid}).first->second;

    std::vector<Datum> values{bound->constvalue};
    if (any != nullptr) {
        values.clear();
        ArrayIterator elements = pg::call_in(
            memory_, [&] { return array_create_iterator(DatumGetArrayTypeP(bound->constvalue), 0, nullptr); });
        Datum value = 0;
        for (bool is_null = false; pg::call(array_iterate, elements, &value, &is_null);) {
            if (!is_null) values.push_back(value);
        }
    }
    if (values.empty()) return std::nullopt;
    const auto [least, greatest] =
        std::ranges::minmax(values, [&](Datum a, Datum b) { return axis.compare(a, b) < 0; });
    return Bounds{key->varattno - 1, strategy >= BTEqualStrategyNumber ? Bound(least) : std::nullopt,
                  strategy <= BTEqualStrategyNumber ? Bound(greatest) : std::nullopt};
}

void SealConditions::add(Entry entry, std::string_view heading) {
    std::optional<Bounds> chosen;
    for (Node* term : pg::conjuncts(entry.condition)) {
        const std::optional<Bounds> bounds = bounds_of(term);
        if (!bounds || (!heading.empty() && heading[bounds->key + 1] >= 'a')) continue;
        if (chosen && chosen->key == bounds->key) {
            if (bounds->low) chosen->low = bounds->low;
            if (bounds->high) chosen->high = bounds->high;
        } else if (!chosen || (bounds->low && bounds->high)) {
            // One term with two bounds is an equality, which tells more.
            chosen = bounds;
        }
        if (bounds->low && bounds->high) break;
    }
    if (!chosen) return unbounded_.push_back(std::move(entry));
    entry.low = chosen->low;
    entry.high = chosen->high;
    axes_.at(chosen->key).entries.push_back(std::move(entry));
}

bool SealConditions::test(Entry& entry) {
    if (entry.compiled == nullptr)
        entry.compiled =
            pg::call_in(memory_, [&] { return ExecInitExpr(reinterpret_cast<Expr*>(entry.condition), nullptr); });
    return pg::call([&] {
        CHECK_FOR_INTERRUPTS();
        context_->ecxt_per_tuple_memory = CurrentMemoryContext;
        bool is_null = false;
        return DatumGetBool(ExecEvalExpr(entry.compiled, context_, &is_null)) && !is_null;
    });
}

bool SealConditions::any_holds(const KeyedRow& row, bool of_stage) {
    TupleTableSlot* slot = ExecClearTuple(context_->ecxt_scantuple);
    for (size_t key = 0; key < row.places.size(); key++) {
        slot->tts_isnull[key] = row.places[key] < 0 || row.nulls[row.places[key]];
        slot->tts_values[key] = slot->tts_isnull[key] ? 0 : row.values[row.places[key]];
    }
    ExecStoreVirtualTuple(slot);
    const auto holds = [&](Entry& entry) {
        return (of_stage ? entry.read.divide(row.places) : entry.read.are_among(row.places)) && test(entry);
    };
    if (std::ranges::any_of(unbounded_, holds)) return true;
    for (auto& bounded : axes_) {
        Axis& axis = bounded.second;
        if (slot->tts_isnull[bounded.first]) continue;
        const Datum value = slot->tts_values[bounded.first];
        auto end = std::ranges::partition_point(
            axis.entries, [&](const Entry& entry) { return !entry.low || axis.compare(*entry.low, value) <= 0; });
        while (end != axis.entries.begin()) {
            --end;
            if (end->highest_so_far && axis.compare(*end->highest_so_far, value) < 0) break;
            if (holds(*end)) return true;
        }
    }
    return false;
}

}  // namespace rollup::catalog
