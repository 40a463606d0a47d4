#include "engine/sealed.h"

#include "catalog/seals.h"
#include "pg/nodes.h"

namespace rollup::engine {

// Most seals bound one key, as "day = ..." does. Sorted by those bounds, only a few need be evaluated for a row.
class SealIndex {
public:
    SealIndex(const catalog::Rollup& rollup, TimestampTz stamp)
        : stamp(stamp),
          memory_(pg::call(
                      [] { return AllocSetContextCreate(CacheMemoryContext, "rollup seals", ALLOCSET_DEFAULT_SIZES); }),
                  MemoryContextDelete),
          keys_(rollup.keys) {
        const std::vector<catalog::Seal> seals = catalog::read_seals(rollup.definition, rollup.seals);
        const catalog::ColumnSpecs columns = catalog::columns_of(rollup.definition.table);
        TupleDesc descriptor = pg::describe(core::each(keys_, [&](int i) {
            return pg::Column{"", columns[i].type, columns[i].collation};
        }));
        context_ = pg::call_in(memory_.get(), [&] {
            ExprContext* context = CreateStandaloneExprContext();
            context->ecxt_scantuple = MakeSingleTupleTableSlot(CreateTupleDescCopy(descriptor), &TTSOpsVirtual);
            return context;
        });
        for (const catalog::Seal& seal : seals) {
            Node* tree = catalog::parse_condition(rollup, seal.condition);
            add(pg::call_in(memory_.get(),
                            [&] { return pg::node(expression_planner(static_cast<Expr*>(copyObjectImpl(tree)))); }));
        }
        for (auto& [key, axis] : axes_) axis.sort();
    }

    bool holds(RowView row) {
        TupleTableSlot* slot = ExecClearTuple(context_->ecxt_scantuple);
        for (size_t i = 0; i < keys_.size(); i++) {
            slot->tts_values[i] = row.values[keys_[i]];
            slot->tts_isnull[i] = row.nulls[keys_[i]];
        }
        ExecStoreVirtualTuple(slot);
        if (std::ranges::any_of(unbounded_, [&](Entry& entry) { return test(entry); })) return true;
        for (auto& bounded : axes_) {
            const int key = bounded.first;
            Axis& axis = bounded.second;
            if (slot->tts_isnull[key]) continue;
            const Datum value = slot->tts_values[key];
            auto end = std::ranges::partition_point(
                axis.entries, [&](const Entry& entry) { return !entry.low || axis.compare(*entry.low, value) <= 0; });
            while (end-- != axis.entries.begin() &&
                   (!end->highest_so_far || axis.compare(*end->highest_so_far, value) >= 0)) {
                if (test(*end)) return true;
            }
        }
        return false;
    }

    const TimestampTz stamp;

private:
    using Bound = std::optional<Datum>;
    struct Entry {
        Node* condition;
        Bound low{};
        Bound high{};
        Bound highest_so_far{};
        ExprState* compiled = nullptr;
    };

    struct Axis {
        TypeCacheEntry* type;
        Oid collation;
        std::vector<Entry> entries{};

        [[nodiscard]] int compare(Datum a, Datum b) const {
            return DatumGetInt32(pg::call(FunctionCall2Coll, &type->cmp_proc_finfo, collation, a, b));
        }

        void sort() {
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
    };

    void add(Node* condition) {
        Entry entry{condition};
        Axis* chosen = nullptr;
        for (Node* term : pg::conjuncts(condition)) {
            const auto* op = PG_AS(OpExpr, term);
            if (op == nullptr || list_length(op->args) != 2) continue;
            const auto* key = PG_AS(Var, linitial(op->args));
            const auto* bound = PG_AS(Const, lsecond(op->args));
            if (key == nullptr || bound == nullptr || bound->constisnull || bound->consttype != key->vartype ||
                op->inputcollid != key->varcollid)
                continue;
            TypeCacheEntry* type =
                pg::call(lookup_type_cache, key->vartype, TYPECACHE_BTREE_OPFAMILY | TYPECACHE_CMP_PROC_FINFO);
            const int strategy = pg::call(get_op_opfamily_strategy, op->opno, type->btree_opf);
            if (strategy == 0) continue;
            Axis* axis = &axes_.try_emplace(key->varattno - 1, Axis{type, key->varcollid}).first->second;
            if (chosen != nullptr && chosen != axis) continue;
            chosen = axis;
            if (strategy >= BTEqualStrategyNumber) entry.low = bound->constvalue;
            if (strategy <= BTEqualStrategyNumber) entry.high = bound->constvalue;
        }
        (chosen != nullptr ? chosen->entries : unbounded_).push_back(entry);
    }

    bool test(Entry& entry) {
        return pg::call_in(memory_.get(), [&] {
            if (entry.compiled == nullptr)
                entry.compiled = ExecInitExpr(reinterpret_cast<Expr*>(entry.condition), nullptr);
            ResetExprContext(context_);
            bool is_null = false;
            return DatumGetBool(ExecEvalExprSwitchContext(entry.compiled, context_, &is_null)) && !is_null;
        });
    }

    std::unique_ptr<MemoryContextData, void (*)(MemoryContext)> memory_;
    std::vector<int> keys_;
    ExprContext* context_ = nullptr;
    std::map<int, Axis> axes_;
    std::vector<Entry> unbounded_;
};

// Without a valid control row, nothing says whether the seals are those that were compiled last.
Sealed::Sealed(const catalog::Rollup& rollup, const std::optional<catalog::Control>& control)
    : rollup_(rollup), stamp_(control && control->fingerprint ? control->seals_changed_at : -1) {}

bool Sealed::holds(RowView row) {
    if (!possible()) return false;
    if (!index_) {
        index_ = std::static_pointer_cast<SealIndex>(rollup_.compiled_seals);
        if (!index_ || index_->stamp != stamp_ || stamp_ < 0)
            rollup_.compiled_seals = index_ = std::make_shared<SealIndex>(rollup_, stamp_);
    }
    return index_->holds(row);
}

}  // namespace rollup::engine
