#include "citus/handover.h"

#include "catalog/nodes.h"
#include "catalog/triggers.h"
#include "citus/charter.h"
#include "citus/distribution.h"
#include "citus/spreading.h"
#include "lifecycle/moving.h"
#include "lifecycle/replace.h"
#include "pg/compat.h"

namespace rollup::citus {
namespace {

using Rollups = std::map<Oid, catalog::Definition>;

enum class Effect { none, distributes, replaces, separates };

Effect effect_of(Oid function) {
    constexpr std::array effects{std::pair{"create_distributed_table", Effect::distributes},
                                 std::pair{"create_reference_table", Effect::distributes},
                                 std::pair{"create_distributed_table_concurrently", Effect::replaces},
                                 std::pair{"citus_add_local_table_to_metadata", Effect::replaces},
                                 std::pair{"alter_distributed_table", Effect::replaces},
                                 std::pair{"alter_table_set_access_method", Effect::replaces},
                                 std::pair{"undistribute_table", Effect::replaces},
                                 std::pair{"update_distributed_table_colocation", Effect::separates}};
    // This runs for each function that a statement calls, outside pg::boundary, so it holds nothing with a destructor.
    HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    if (row == nullptr) return Effect::none;
    const auto* form = pg::row_of<Form_pg_proc>(row);
    Effect effect = Effect::none;
    if (form->pronamespace == PG_CATALOG_NAMESPACE && form->prolang == ClanguageId && form->pronargs > 0 &&
        form->proargtypes.values[0] == REGCLASSOID) {
        for (const auto& [name, its_effect] : effects) {
            if (strcmp(NameStr(form->proname), name) == 0) effect = its_effect;
        }
    }
    ReleaseSysCache(row);
    return effect;
}

Rollups rollups_on(Oid table) {
    Rollups rollups;
    for (const Oid member : pg::family(table, AccessShareLock)) rollups.merge(lifecycle::rollups_reading(member));
    return rollups;
}

// The rollups whose tables the function would replace, or take out of their co-location group.
Rollups rollups_in_the_way(FunctionCallInfo call, const std::string& function, Effect effect) {
    constexpr int cascade_to_colocated = 4;
    const Oid table = DatumGetObjectId(call->args[0].value);
    Rollups rollups = effect != Effect::distributes ? rollups_on(table) : Rollups{};
    if (effect == Effect::separates)
        std::erase_if(rollups, [](const auto& entry) { return !entry.second.has_shards(); });
    const bool cascades = function == "alter_distributed_table" && !call->args[cascade_to_colocated].isnull &&
                          DatumGetBool(call->args[cascade_to_colocated].value);
    for (const catalog::Definition& rollup : catalog::all_definitions()) {
        const Oid stand_in = find_shared(rollup.prefix, stand_in_suffix);
        Distribution layouts = cascades ? distribution_of({table, stand_in}) : Distribution{};
        if (rollup.table == table || stand_in == table ||
            (layouts.size() == 2 && layouts[table].group == layouts[stand_in].group))
            rollups.emplace(rollup.table, rollup);
    }
    return rollups;
}

[[noreturn]] void refuse_function(const std::string& function, const core::Strings& rollups, Effect effect) {
    pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
             {fmt::format("cannot run {}(), because of rollup {}", function, core::commas(rollups)), "",
              effect == Effect::distributes
                  ? "Distribute its sources, and the rollup will follow."
                  : "Drop the rollup, and create it again afterwards. Copy its sealed rows first, if it has any."});
}

std::map<Oid, PGFunction>& citus_functions() {
    static auto& addresses = *new std::map<Oid, PGFunction>;
    return addresses;
}

Datum call_with_care(FunctionCallInfo call) {
    const Oid oid = call->flinfo->fn_oid;
    const auto run = [&] { return pg::call(citus_functions().at(oid), call); };
    const Oid table = call->args[0].isnull ? InvalidOid : DatumGetObjectId(call->args[0].value);
    if (catalog::in_own_ddl() || pg::find_schema(catalog::data_schema) == InvalidOid || !pg::relation_facts(table) ||
        !pg::call(pg::owns_relation, table, GetUserId()))
        return run();
    const std::string function = pg::call(get_func_name, oid);
    const Effect effect = pg::call(effect_of, oid);
    if (const Rollups rollups = rollups_in_the_way(call, function, effect); !rollups.empty())
        refuse_function(function, core::each(rollups, [](const auto& entry) { return pg::relation_sql(entry.first); }),
                        effect);
    Datum result = 0;
    if (effect == Effect::distributes) {
        handing_over(table, [&] { result = run(); });
        return result;
    }
    // The function may follow foreign keys to other tables, so all rollups are checked afterwards.
    std::map<Oid, std::string> names;
    for (const catalog::Definition& rollup : catalog::all_definitions())
        names[rollup.view] = pg::relation_sql(rollup.table);
    result = run();
    for (const auto& [view, name] : names) {
        if (!pg::relation_facts(view)) refuse_function(function, {name}, effect);
    }
    return result;
}

Datum citus_function(FunctionCallInfo call) {
    return pg::boundary([&] { return call_with_care(call); });
}

needs_fmgr_hook_type next_needs_hook = nullptr;
fmgr_hook_type next_function_hook = nullptr;

bool needs_function_hook(Oid function) {
    return (next_needs_hook != nullptr && next_needs_hook(function)) || effect_of(function) != Effect::none;
}

// The hook is not given the arguments. But fmgr_security_definer() then calls the function through fn_addr, so a
// wrapper is put there.
void on_function(FmgrHookEventType event, FmgrInfo* function, Datum* state) {
    if (next_function_hook != nullptr) next_function_hook(event, function, state);
    if (event != FHET_START || function->fn_addr == citus_function || effect_of(function->fn_oid) == Effect::none)
        return;
    pg::boundary([&] { citus_functions()[function->fn_oid] = std::exchange(function->fn_addr, citus_function); });
}

}  // namespace

void handing_over(Oid table, const std::function<void()>& distribute) {
    const Rollups rollups = rollups_on(table);
    for (const auto& [name, rollup] : rollups) {
        if (rollup.spread == catalog::Spread::sharded) return distribute();  // the table is Citus's already
        require_spreadable(rollup.options, pg::relation_name(name));
        catalog::lock_rollup(name);
    }
    std::map<Oid, lifecycle::SuspendedQuery> suspended;
    catalog::Pipeline pipeline;
    for (const auto& [name, rollup] : rollups) {
        pipeline.add(rollup);
        pg::call(LockRelationOid, rollup.live, AccessExclusiveLock);
    }
    for (const auto& [name, rollup] : rollups) suspended[name] = lifecycle::suspend_query(name);
    if (!rollups.empty()) std::ranges::for_each(pg::family(table, AccessExclusiveLock), catalog::remove_triggers);
    distribute();
    for (const Oid name : pipeline.order()) {
        if (!suspended.contains(name)) continue;
        pg::with_snapshot(pg::call([] { return GetTransactionSnapshot(); }), [&] {
            Query* query = nullptr;
            catalog::as_owner(catalog::get_definition(name),
                              [&] { query = catalog::parse_select(suspended[name].sql); });
            lifecycle::resume_query(name, query, suspended[name]);
        });
    }
}

void install_function_hook() {
    next_needs_hook = std::exchange(needs_fmgr_hook, needs_function_hook);
    next_function_hook = std::exchange(fmgr_hook, on_function);
}

}  // namespace rollup::citus
