#include "capture/trigger/shortcut.h"

#include "capture/trigger/capture.h"

namespace rollup::capture {
namespace {

struct Shortcut {
    ExprState condition;
    const EState* executor;
    Relation table;
    Oid trigger;
    bool has_rows;
};

struct Writing {
    const EState* executor;
    Oid table;
    CommandId command;
    SubTransactionId level;
};

std::vector<Writing>& writings() {
    static auto& list = *new std::vector<Writing>;
    return list;
}

Datum take_row(ExprState* condition, ExprContext* rows, bool* is_null) {
    auto& shortcut = *reinterpret_cast<Shortcut*>(condition);
    *is_null = false;
    return BoolGetDatum(pg::boundary([&] {
        const Targets& targets = targets_of(shortcut.table);
        // Anyone may give a trigger that name.
        if (targets.trigger != shortcut.trigger) return true;
        const CommandId command = shortcut.executor->es_output_cid;
        if (!std::exchange(shortcut.has_rows, true))
            writings().push_back({shortcut.executor, shortcut.table->rd_id, command, GetCurrentSubTransactionId()});
        capture_row(shortcut.table, targets, rows->ecxt_innertuple, rows->ecxt_outertuple, command);
        return false;
    }));
}

void begin_shortcut(EState* executor, ResultRelInfo* target) {
    for (int i = 0; i < target->ri_TrigDesc->numtriggers; i++) {
        Trigger& trigger = target->ri_TrigDesc->triggers[i];
        if (trigger.tgqual != nullptr || strcmp(trigger.tgname, catalog::row_trigger_name) != 0) continue;
        auto* shortcut = new (MemoryContextAlloc(executor->es_query_cxt, sizeof(Shortcut)))
            Shortcut{{}, executor, target->ri_RelationDesc, trigger.tgoid, false};
        NodeSetTag(&shortcut->condition, T_ExprState);
        shortcut->condition.flags = EEO_FLAG_IS_QUAL;
        shortcut->condition.evalfunc = take_row;
        target->ri_TrigWhenExprs[i] = &shortcut->condition;
        // TriggerEnabled() tests the compiled condition only if tgqual is set, and parses tgqual only if there is no
        // compiled one. So any text will do. sql/capture_shortcut.sql fails if that changes.
        trigger.tgqual = trigger.tgname;
    }
}

}  // namespace

void begin_shortcuts(EState* executor) {
    if (!takes_shortcuts) return;
    for (int i = 0; i < list_length(executor->es_opened_result_relations); i++) {
        auto* target = list_nth_node(ResultRelInfo, executor->es_opened_result_relations, i);
        if (target->ri_TrigDesc != nullptr && target->ri_RelationDesc->rd_rel->relkind == RELKIND_RELATION)
            begin_shortcut(executor, target);
    }
}

void end_shortcuts(const EState* executor) noexcept {
    std::erase_if(writings(), [&](const Writing& writing) { return writing.executor == executor; });
}

void discard_shortcuts(SubTransactionId since) noexcept {
    std::erase_if(writings(), [&](const Writing& writing) { return writing.level >= since; });
}

bool is_being_written(Oid table) { return std::ranges::count(writings(), table, &Writing::table) > 0; }

bool is_writing(CommandId command) { return std::ranges::count(writings(), command, &Writing::command) > 0; }

}  // namespace rollup::capture
