#include "pg/catalog.h"

#include "pg/nodes.h"

namespace rollup::pg {

std::string quote_name(const std::string& name) { return call(quote_identifier, name.c_str()); }

std::string quote_text(const std::string& text) { return call(quote_literal_cstr, text.c_str()); }

std::string qualified(Oid schema, const std::string& name) {
    return call([&] { return quote_qualified_identifier(get_namespace_name(schema), name.c_str()); });
}

Oid find_schema(const char* name) { return call(get_namespace_oid, name, true); }

Oid find_relation(Oid schema, const std::string& name) { return call(get_relname_relid, name.c_str(), schema); }

HeapTuple cached_row(int cache, Oid object) {
    return call([&] { return SearchSysCacheCopy1(cache, ObjectIdGetDatum(object)); });
}

std::optional<RelationFacts> relation_facts(Oid relation) {
    HeapTuple tuple = cached_row(RELOID, relation);
    if (tuple == nullptr) return std::nullopt;
    const auto* row = row_of<Form_pg_class>(tuple);
    RelationFacts facts{
        NameStr(row->relname), row->relnamespace,   row->relowner,  row->relkind,
        row->relpersistence,   row->relhassubclass, row->reltuples, HeapTupleHeaderGetXmin(tuple->t_data)};
    heap_freetuple(tuple);
    return facts;
}

namespace {

RelationFacts existing(Oid relation) {
    if (auto facts = relation_facts(relation)) return *facts;
    fail(ERRCODE_UNDEFINED_TABLE, {fmt::format("relation with OID {} does not exist", relation)});
}

}  // namespace

std::string relation_name(Oid relation) { return existing(relation).name; }

std::string relation_sql(Oid relation) {
    const RelationFacts facts = existing(relation);
    return qualified(facts.schema, facts.name);
}

std::string column_name(Oid relation, int attribute) {
    return call(get_attname, relation, static_cast<AttrNumber>(attribute), false);
}

std::string type_sql(Oid type, int32 typmod) {
    const bits16 flags = FORMAT_TYPE_TYPEMOD_GIVEN | (is_builtin(type) ? 0 : FORMAT_TYPE_FORCE_QUALIFY);
    return call(format_type_extended, type, typmod, flags);
}

std::string collation_sql(Oid collation) {
    if (collation == InvalidOid || collation == DEFAULT_COLLATION_OID) return {};
    const auto* row = row_of<Form_pg_collation>(cached_row(COLLOID, collation));
    return qualified(row->collnamespace, NameStr(row->collname));
}

std::string function_sql(Oid function) {
    const auto* row = row_of<Form_pg_proc>(cached_row(PROCOID, function));
    return qualified(row->pronamespace, NameStr(row->proname));
}

std::string operator_sql(Oid op) {
    const auto* row = row_of<Form_pg_operator>(cached_row(OPEROID, op));
    if (is_builtin(op)) return NameStr(row->oprname);
    return fmt::format("OPERATOR({}.{})", quote_name(call(get_namespace_name, row->oprnamespace)),
                       NameStr(row->oprname));
}

std::vector<Oid> family(Oid relation, LOCKMODE lock) {
    if (lock != NoLock) call(LockRelationOid, relation, lock);
    if (!existing(relation).has_children) return {relation};
    return items<Oid>(call(find_all_inheritors, relation, lock, nullptr));
}

std::vector<Oid> ancestors(Oid relation) {
    std::vector<Oid> found{relation};
    for (size_t next = 0; next < found.size(); next++) {
        scan_catalog(InheritsRelationId, InheritsRelidSeqnoIndexId, {{Anum_pg_inherits_inhrelid, found[next]}},
                     [&](HeapTuple tuple) {
                         const auto* edge = row_of<Form_pg_inherits>(tuple);
                         if (!edge->inhdetachpending && std::ranges::count(found, edge->inhparent) == 0)
                             found.push_back(edge->inhparent);
                     });
    }
    found.erase(found.begin());
    return found;
}

Query* view_query(Oid view) {
    return call([&]() -> Query* {
        HeapTuple rule = SearchSysCache2(RULERELNAME, ObjectIdGetDatum(view), CStringGetDatum(ViewSelectRuleName));
        if (rule == nullptr) return nullptr;
        bool is_null = false;
        char* action = TextDatumGetCString(SysCacheGetAttr(RULERELNAME, rule, Anum_pg_rewrite_ev_action, &is_null));
        ReleaseSysCache(rule);
        return linitial_node(Query, static_cast<List*>(stringToNode(action)));
    });
}

void scan_catalog(Oid catalog, Oid index, std::initializer_list<CatalogKey> keys,
                  const std::function<void(HeapTuple)>& visit, Snapshot snapshot) {
    std::vector<ScanKeyData> scan_keys(keys.size());
    ScanKey next = scan_keys.data();
    for (const CatalogKey& key : keys) {
        call([&] { ScanKeyInit(next++, key.attribute, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(key.value)); });
    }
    Relation table = call(table_open, catalog, AccessShareLock);
    SysScanDesc scan = call(systable_beginscan, table, index, index != InvalidOid, snapshot,
                            static_cast<int>(scan_keys.size()), scan_keys.data());
    while (HeapTuple tuple = call(systable_getnext, scan)) visit(tuple);
    call(systable_endscan, scan);
    call(table_close, table, AccessShareLock);
}

void scan_dependents(Oid catalog, Oid object, const std::function<void(const FormData_pg_depend&)>& visit) {
    scan_catalog(DependRelationId, DependReferenceIndexId,
                 {{Anum_pg_depend_refclassid, catalog}, {Anum_pg_depend_refobjid, object}},
                 [&](HeapTuple tuple) { visit(*row_of<Form_pg_depend>(tuple)); });
}

Oid find_relation(const RangeVar* name) {
    return call([&] { return RangeVarGetRelid(name, NoLock, true); });
}

Size estimated_size(Relation table) {
    Size size;
    double all_visible = 0;
    call(estimate_rel_size, table, nullptr, &size.pages, &size.rows, &all_visible);
    return size;
}

bool is_lock_taken(const LOCKTAG& tag, LOCKMODE mode, bool for_session) {
    if (call(LockAcquire, &tag, mode, for_session, true) == LOCKACQUIRE_NOT_AVAIL) return true;
    call(LockRelease, &tag, mode, for_session);
    return false;
}

OpenRelation::~OpenRelation() {
    // After an error the rollback closes it.
    if (std::uncaught_exceptions() == exceptions_) RelationClose(relation_);
}

std::vector<int> OpenRelation::attributes() const {
    std::vector<int> numbers;
    for (int number = 1; number <= relation_->rd_att->natts; number++) {
        if (!attribute(number)->attisdropped) numbers.push_back(number);
    }
    return numbers;
}

std::string to_string(Datum value) {
    return call([&] { return TextDatumGetCString(value); });
}

Datum to_text(const std::string& value) {
    return call([&] { return CStringGetTextDatum(value.c_str()); });
}

}  // namespace rollup::pg
