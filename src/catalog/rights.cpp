#include "catalog/rights.h"

#include "catalog/rollup.h"
#include "pg/catalog.h"
#include "pg/compat.h"

namespace rollup::catalog {
namespace {

bool has(Oid relation, Oid role, AclMode right) {
    return pg::call(pg_class_aclcheck, relation, role, right) == ACLCHECK_OK;
}

bool may_select_any(Oid relation, Oid role) {
    return has(relation, role, ACL_SELECT) ||
           pg::call(pg_attribute_aclcheck_all, relation, role, AclMode{ACL_SELECT}, ACLMASK_ANY) == ACLCHECK_OK;
}

[[noreturn]] void deny(Oid relation, Oid role, const char* right) {
    const std::string name = pg::call(GetUserNameFromId, role, false);
    pg::fail(
        ERRCODE_INSUFFICIENT_PRIVILEGE,
        {fmt::format("permission denied for table {}", pg::relation_name(relation)),
         fmt::format("Role \"{}\" needs {} on all that the rollup's query reads, also through views.", name, right),
         fmt::format("GRANT {} ON {} TO {}", right, pg::relation_sql(relation), pg::quote_name(name))});
}

void require_select(const analyze::Survey& survey, Oid relation, Oid role) {
    if (has(relation, role, ACL_SELECT)) return;
    const bool by_columns = std::ranges::all_of(survey.reads.at(relation), [&](int attribute) {
        return pg::call(pg_attribute_aclcheck, relation, static_cast<AttrNumber>(attribute), role,
                        AclMode{ACL_SELECT}) == ACLCHECK_OK;
    });
    if (!by_columns || !may_select_any(relation, role)) deny(relation, role, "SELECT");
}

void require_all_rows(Oid source, Oid role) {
    if (!is_filtered(source, role)) return;
    pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
             {fmt::format("row security would hide rows of table \"{}\" from the rollup", pg::relation_name(source)),
              fmt::format("Its policies apply to role \"{}\".", pg::call(GetUserNameFromId, role, false)),
              "Give the rollup to a role that bypasses them, and put row security on the rollup itself."});
}

}  // namespace

bool is_filtered(Oid table, Oid role) { return pg::call(check_enable_rls, table, role, true) == RLS_ENABLED; }

void require_owner(Oid table) {
    if (!pg::call(pg::owns_relation, table, GetUserId()))
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE, {fmt::format("must be owner of rollup {}", pg::relation_name(table))});
    // A seal or an option that only one node knew of would be lost when the shard moves.
    if (const auto rollup = find_definition(table); rollup && rollup->spread == Spread::shard) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, {fmt::format("\"{}\" is a shard of a rollup", pg::relation_name(table)), "",
                                             "Connect to the coordinator, and name the rollup there."});
    }
}

void require_read_rights(const analyze::Survey& survey, Oid role) {
    for (const Oid view : survey.views) require_select(survey, view, role);
    for (const analyze::Source& source : survey.sources) {
        require_select(survey, source.relation, role);
        require_all_rows(source.relation, role);
        for (const Oid view : survey.views) require_all_rows(source.relation, pg::relation_facts(view).value().owner);
    }
}

void require_rights_on_unwatched(const analyze::Survey& survey, Oid role) {
    for (const auto& [relation, attributes] : survey.reads) {
        // Built-in relations are skipped, since a system view may show part of a catalog that the role may not read.
        if (!pg::is_builtin(relation)) require_select(survey, relation, role);
    }
}

void require_trigger_rights(const std::vector<analyze::Source>& sources, Oid role) {
    for (const analyze::Source& source : sources) {
        if (!has(source.relation, role, ACL_TRIGGER)) deny(source.relation, role, "TRIGGER");
    }
}

void require_whole_table(Oid table, Oid role) {
    if (has(table, role, ACL_SELECT) && !is_filtered(table, role)) return;
    pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
             {fmt::format("permission denied for rollup {}", pg::relation_name(table)),
              "This needs SELECT on the rollup, and no row security policy that applies to your role."});
}

Sight sight_of(const Definition& rollup) {
    const Oid role = GetUserId();
    if (pg::call(pg::owns_relation, rollup.table, role)) return Sight::everything;
    if (may_select_any(rollup.table, role) || may_select_any(rollup.live, role)) {
        const bool all_columns = has(rollup.table, role, ACL_SELECT) || has(rollup.live, role, ACL_SELECT);
        return all_columns && !is_filtered(rollup.table, role) ? Sight::everything : Sight::some_columns;
    }
    return pg::call(has_privs_of_role, role, Oid{ROLE_PG_MONITOR}) ? Sight::figures : Sight::nothing;
}

void discreetly(const Definition& rollup, const std::function<void()>& body) {
    if (sight_of(rollup) == Sight::everything) return body();
    const std::string name = pg::relation_sql(rollup.table);
    try {
        pg::with_settings({{"client_min_messages", "error"}}, body);
    } catch (const pg::Error& error) {
        if (ERRCODE_TO_CATEGORY(error.sqlstate()) == ERRCODE_OPERATOR_INTERVENTION) throw;
        const std::string failed = fmt::format("refresh of rollup {} failed", name);
        pg::report(LOG_SERVER_ONLY, {failed + ": " + failure_text(error)});
        pg::fail(error.sqlstate(),
                 {failed, "The error may quote rows that you have no right to read.", "The server's log has it."});
    }
}

}  // namespace rollup::catalog
