#include "catalog/triggers.h"

#include "analyze/facts/table_kinds.h"
#include "catalog/identity.h"
#include "catalog/relations.h"
#include "pg/giving_way.h"
#include "pg/nodes.h"
#include "pg/spi.h"

namespace rollup::catalog {
namespace {

struct Kind {
    const char* name;
    const char* function;
    int16 timing;
    int16 events;
    bool for_each_row;
};

constexpr int16 row_events = TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE;
constexpr Kind row_capture{row_trigger_name, "capture", TRIGGER_TYPE_AFTER, row_events, true};
constexpr Kind truncate_capture{truncate_trigger_name, "capture", TRIGGER_TYPE_BEFORE, TRIGGER_TYPE_TRUNCATE, false};
constexpr Kind guard{guard_name, "guard", TRIGGER_TYPE_BEFORE, row_events | TRIGGER_TYPE_TRUNCATE, false};

// Looks up the trigger's function without checking rights on the schema, since writers call this too.
Oid function_of(const Kind& kind) {
    const Oid schema = pg::find_schema("rollup");
    return pg::call([&] {
        return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(kind.function),
                               PointerGetDatum(buildoidvector(nullptr, 0)), ObjectIdGetDatum(schema));
    });
}

struct Found {
    Oid trigger = InvalidOid;
    bool works = false;
    bool disabled = false;
    core::Strings arguments{};
    bool is_ordinary = false;
};

Found find(Relation relation, const Kind& kind, bool or_ordinary = false) {
    const Oid function = function_of(kind);
    for (int i = 0; relation->trigdesc != nullptr && i < relation->trigdesc->numtriggers; i++) {
        const Trigger& trigger = relation->trigdesc->triggers[i];
        if (strcmp(trigger.tgname, kind.name) != 0) continue;
        const bool fires = trigger.tgenabled == TRIGGER_FIRES_ALWAYS ||
                           ((or_ordinary || &kind == &guard) && trigger.tgenabled == TRIGGER_FIRES_ON_ORIGIN);
        const int type = kind.timing | kind.events | (kind.for_each_row ? TRIGGER_TYPE_ROW : 0);
        return {trigger.tgoid,
                fires && trigger.tgfoid == function && trigger.tgtype == type && trigger.tgqual == nullptr &&
                    trigger.tgnattr == 0 && !trigger.tgdeferrable,
                trigger.tgenabled == TRIGGER_DISABLED, core::Strings(trigger.tgargs, trigger.tgargs + trigger.tgnargs),
                trigger.tgenabled == TRIGGER_FIRES_ON_ORIGIN};
    }
    return {};
}

Found find(Oid table, const Kind& kind) { return find(pg::OpenRelation(table, AccessShareLock).get(), kind); }

// In C, since the SQL commands refuse a table that has a deferred constraint pending.
void ensure(Oid table, const Kind& kind, const std::optional<core::Strings>& arguments = std::nullopt) {
    const Found found = find(table, kind);
    const core::Strings& wanted = arguments ? *arguments : found.arguments;
    if (found.works && !found.is_ordinary && found.arguments == wanted) return;
    own_ddl([&] {
        pg::call([&] {
            CreateTrigStmt* statement = makeNode(CreateTrigStmt);
            statement->replace = found.trigger != InvalidOid;
            statement->trigname = pstrdup(kind.name);
            statement->funcname = list_make2(makeString(pstrdup("rollup")), makeString(pstrdup(kind.function)));
            for (const std::string& argument : wanted)
                statement->args = lappend(statement->args, makeString(pstrdup(argument.c_str())));
            statement->row = kind.for_each_row;
            statement->timing = kind.timing;
            statement->events = kind.events;
            CreateTriggerFiringOn(statement, nullptr, table, InvalidOid, InvalidOid, InvalidOid, InvalidOid, InvalidOid,
                                  nullptr, false, false, TRIGGER_FIRES_ALWAYS);
            CommandCounterIncrement();
        });
    });
}

bool logs_old_rows(Oid table) {
    const pg::OpenRelation relation(table, AccessShareLock);
    return relation->rd_rel->relreplident == REPLICA_IDENTITY_FULL && RelationIsPermanent(relation.get());
}

void remove(Oid table, const Kind& kind) {
    const ObjectAddress address{TriggerRelationId, find(table, kind).trigger, 0};
    if (address.objectId == InvalidOid) return;
    own_ddl([&] {
        pg::call([&] {
            performDeletion(&address, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
            CommandCounterIncrement();
        });
    });
}

std::vector<Reader> find_readers(Oid table, bool& is_sure) {
    std::vector<Oid> lineage = pg::ancestors(table);
    lineage.insert(lineage.begin(), table);
    std::vector<Reader> readers;
    for (const Oid relation : lineage) {
        for (const Definition& definition : definitions_using(relation)) {
            if (!definition.is_trusted()) {
                is_sure = false;
                continue;
            }
            for (size_t i = 0; i < definition.captured.size(); i++) {
                const analyze::Source& source = definition.captured[i].source;
                if (source.relation == relation && (relation == table || source.with_children))
                    readers.push_back({definition, static_cast<int>(i)});
            }
        }
    }
    return readers;
}

}  // namespace

bool can_capture(Oid table) {
    const auto facts = pg::relation_facts(table);
    return facts && facts->kind == RELKIND_RELATION && facts->persistence != RELPERSISTENCE_TEMP &&
           analyze::unknown_table_kind(table).empty();
}

std::vector<Oid> members(const analyze::Source& source, LOCKMODE lock) {
    if (lock > AccessShareLock) {
        pg::lock_out_writers(source.relation, lock);
        for (const Oid table : source.tables()) pg::lock_out_writers(table, lock);
    } else if (lock != NoLock) {
        pg::call(LockRelationOid, source.relation, lock);
    }
    std::vector<Oid> tables = source.tables(lock);
    std::erase_if(tables, std::not_fn(can_capture));
    return tables;
}

bool is_decoded(const Definition& rollup, int source) {
    return rollup.options.from_wal() && !find_definition(rollup.captured.at(source).source.relation);
}

bool has_capture(Oid table, bool decoded) {
    return find(table, truncate_capture).works && (decoded ? logs_old_rows(table) : find(table, row_capture).works);
}

Oid working_row_trigger(Relation table, bool or_ordinary) {
    const Found found = find(table, row_capture, or_ordinary);
    return found.works ? found.trigger : InvalidOid;
}

void ensure_capture(Oid table, bool decoded) {
    ensure(table, truncate_capture);
    if (!decoded) return ensure(table, row_capture);
    if (logs_old_rows(table)) return require_publishable(table);
    const std::string name = pg::relation_sql(table);
    if (pg::relation_facts(table).value().persistence != RELPERSISTENCE_PERMANENT) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 {fmt::format("a rollup cannot capture unlogged table {} from the WAL", name), "",
                  "Keep the table logged, with ALTER TABLE ... SET LOGGED, or use capture => 'trigger'."});
    }
    // The old identity is kept in the trigger's arguments, so that it is dumped with the table.
    pg::lock_out_writers(table, AccessExclusiveLock);
    ensure(table, truncate_capture, make_identity_full(table));
}

void forget_old_identity(Oid table) {
    if (!find(table, truncate_capture).arguments.empty()) ensure(table, truncate_capture, core::Strings{});
}

void ensure_capture(const Definition& rollup) {
    for (int source = 0; source < static_cast<int>(rollup.captured.size()); source++) {
        for (const Oid member : members(rollup.captured[source].source, AccessShareLock))
            ensure_capture(member, is_decoded(rollup, source));
    }
}

std::vector<Reader> readers_of(Oid table) {
    // A change of owner that commits during the search makes a definition look untrusted. A second search sees it
    // whole.
    bool is_sure = true;
    std::vector<Reader> readers = find_readers(table, is_sure);
    return is_sure ? readers : find_readers(table, is_sure);
}

void release_capture(Oid table) {
    struct Unneeded {
        bool rows = false;
        bool identity = false;
        bool truncations = false;
    };
    const auto unneeded = [&]() -> Unneeded {
        if (!pg::relation_facts(table)) return {};
        const std::vector<Reader> readers = can_capture(table) ? readers_of(table) : std::vector<Reader>{};
        const auto decodes = [](const Reader& reader) { return is_decoded(reader.definition, reader.source); };
        return {std::ranges::all_of(readers, decodes) && find(table, row_capture).trigger != InvalidOid,
                std::ranges::none_of(readers, decodes) && !find(table, truncate_capture).arguments.empty(),
                readers.empty() && find(table, truncate_capture).trigger != InvalidOid};
    };
    if (const Unneeded seen = unneeded(); !seen.rows && !seen.identity && !seen.truncations) return;
    // A rollup that is being created holds a lock on the table, and shows only once that is released.
    pg::lock_out_writers(table, AccessExclusiveLock);
    const auto [rows, identity, truncations] = unneeded();
    if (rows) remove(table, row_capture);
    if (identity) restore_identity(table, find(table, truncate_capture).arguments);
    if (truncations) remove(table, truncate_capture);
    if (identity) forget_old_identity(table);
}

bool has_guard(Oid table) { return find(table, guard).works || analyze::is_citus_table(table); }

bool has_disabled_guard(Oid table) { return find(table, guard).disabled; }

void ensure_guard(Oid table) {
    if (!analyze::is_citus_table(table)) ensure(table, guard);
}

void remove_triggers(Oid table) {
    for (const Kind& kind : {row_capture, truncate_capture, guard}) remove(table, kind);
}

void remove_guard(Oid table) { remove(table, guard); }

}  // namespace rollup::catalog
