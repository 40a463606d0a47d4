#include "analyze/facts/survey.h"

#include "analyze/facts/clock_words.h"
#include "analyze/facts/conversions.h"
#include "analyze/facts/purity.h"
#include "analyze/facts/table_kinds.h"
#include "core/sql.h"
#include "pg/catalog.h"
#include "pg/compat.h"
#include "pg/nodes.h"
#include "pg/restore.h"

namespace rollup::analyze {
namespace {

// A column of pg_proc as text, or empty.
std::string function_field(HeapTuple function, AttrNumber field, Oid type) {
    return pg::call([&]() -> const char* {
        bool is_null = false;
        const Datum value = SysCacheGetAttr(PROCOID, function, field, &is_null);
        if (is_null) return "";
        return type == TEXTOID ? TextDatumGetCString(value) : OidOutputFunctionCall(F_ARRAY_OUT, value);
    });
}

// The server records no dependencies for a body that is a string. So every function counts whose name stands before a
// parenthesis in the body, in whatever schema. A false match costs only a needless rebuild.
std::vector<Oid> functions_named_in(const std::string& body) {
    const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; };
    std::set<std::string> names;
    for (size_t at = body.find('('); at != std::string::npos; at = body.find('(', at + 1)) {
        size_t end = at;
        while (end > 0 && std::isspace(static_cast<unsigned char>(body[end - 1])) != 0) end--;
        const bool is_quoted = end > 0 && body[end - 1] == '"';
        size_t start = end -= is_quoted ? 1 : 0;
        while (start > 0 && end - start < NAMEDATALEN - 1 &&
               (is_quoted ? body[start - 1] != '"' : is_letter(body[start - 1])))
            start--;
        std::string name = body.substr(start, end - start);
        if (!is_quoted) std::ranges::transform(name, name.begin(), pg_ascii_tolower);
        names.insert(name);
    }
    List* found = NIL;
    for (const std::string& name : names) {
        pg::call([&] {
            CatCList* rows = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name.c_str()));
            for (int i = 0; i < rows->n_members; i++) {
                const auto* form = pg::row_of<Form_pg_proc>(&rows->members[i]->tuple);
                if (form->pronamespace != PG_CATALOG_NAMESPACE && !isAnyTempNamespace(form->pronamespace))
                    found = lappend_oid(found, form->oid);
            }
            ReleaseSysCacheList(rows);
        });
    }
    return pg::items<Oid>(found);
}

class Surveyor {
public:
    Survey result;

    void query(const Query* top) {
        std::vector<const Query*> levels;
        pg::walk(pg::copy(top), [&](Node* node, int depth) {
            levels.resize(depth);
            if (const auto* query = PG_AS(Query, node)) {
                levels.push_back(query);
                relations(query);
            }
            calls(node, true);
            unnamed_row(node, levels);
            return true;
        });
    }

    // A label matters only to a query that may turn a value into text.
    void add_enum_labels() {
        if (!may_print_ && result.functions.empty()) return;
        for (const Oid type : enums_) result.meaning += labels(type);
        labelled_.insert(enums_.begin(), enums_.end());
    }

    // The survey does not track where each row without a named type goes. So if the query prints one, the fields of all
    // are checked.
    void check_unnamed_rows() {
        const std::string known = std::exchange(result.unwatched, "");
        for (const auto& [way, type] : std::set(conversions_)) {
            if (type != RECORDOID && type != RECORDARRAYOID) continue;
            if (has_unknown_row_) cannot_watch("the query prints a row whose fields are not known until it runs");
            for (const Oid field : unnamed_fields_) {
                conversions_.emplace(way, field);
                cannot_watch(why_unwatched({way, field}));
            }
        }
        result.is_wholly_unwatched = result.is_wholly_unwatched || !result.unwatched.empty();
        cannot_watch(known);
    }

    // The calls below append to `meaning`. What they add is then moved to `more_meaning`.
    void add_converted_types() {
        const size_t settled = result.meaning.size();
        for (const auto& [way, converted] : std::set(conversions_)) {
            for (const Oid inner : types_within(converted)) {
                type(inner);
                if (core::holds(enums_, inner) && labelled_.insert(inner).second) result.meaning += labels(inner);
                const Oid cast = way == Conversion::print_json ? json_cast_of(inner) : InvalidOid;
                if (cast == InvalidOid) continue;
                result.meaning += fmt::format("cast {},", cast);
                function(cast);
            }
        }
        result.more_meaning = result.meaning.substr(settled);
        result.meaning.resize(settled);
    }

private:
    std::vector<Oid> enums_;
    std::set<Oid> labelled_;
    bool may_print_ = false;
    std::set<std::pair<Conversion::Way, Oid>> conversions_;
    std::set<Oid> unnamed_fields_;  // the types in all rows without a named type
    bool has_unknown_row_ = false;
    const Node* call_in_from_ = nullptr;
    Oid looking_at_ = InvalidOid;  // a relation

    static std::string labels(Oid type) {
        std::string text;
        pg::scan_catalog(
            EnumRelationId, EnumTypIdSortOrderIndexId, {{Anum_pg_enum_enumtypid, type}},
            [&](HeapTuple label) { text += fmt::format("{},", NameStr(pg::row_of<Form_pg_enum>(label)->enumlabel)); });
        return text;
    }

    // Notes the field types of a row without a named type, at the node that makes it.
    void unnamed_row(Node* node, const std::vector<const Query*>& levels) {
        List* fields = NIL;
        if (const auto* row = PG_AS(RowExpr, node); row != nullptr && row->row_typeid == RECORDOID) fields = row->args;
        if (const auto* var = PG_AS(Var, node); var != nullptr && var->varattno == 0 && var->vartype == RECORDOID) {
            const Query* level = levels.at(levels.size() - 1 - var->varlevelsup);
            fields = pg::call(pg::columns_of_entry, rt_fetch(var->varno, level->rtable));
        }
        for (Node* field : pg::items<Node>(fields)) unnamed_fields_.insert(pg::type_of(field));

        // A function in FROM gives columns, whatever it is declared to return.
        if (const auto* item = PG_AS(RangeTblFunction, node)) call_in_from_ = item->funcexpr;
        if (node == call_in_from_) return;
        for (const Oid called : IsA(node, CoerceViaIO) ? std::vector<Oid>{} : functions_of(node)) {
            const Oid declared = pg::call(get_func_rettype, called);
            if (declared != RECORDOID && declared != RECORDARRAYOID) continue;
            TupleDesc columns = pg::call(get_expr_result_tupdesc, node, true);
            has_unknown_row_ = has_unknown_row_ || columns == nullptr;
            for (int i = 0; columns != nullptr && i < columns->natts; i++)
                unnamed_fields_.insert(TupleDescAttr(columns, i)->atttypid);
        }
    }

    void cannot_watch(const std::string& reason) {
        if (result.unwatched.empty()) result.unwatched = reason;
        if (looking_at_ != InvalidOid) result.unwatched_relations.try_emplace(looking_at_, reason);
    }

    void relations(const Query* query) {
        for (RangeTblEntry* entry : pg::items<RangeTblEntry>(query->rtable)) {
            // Before 16, a view's query begins with two entries for the view itself.
            if (entry->rtekind == RTE_RELATION && entry->inFromCl) relation(query, entry);
        }
    }

    void relation(const Query* query, RangeTblEntry* entry) {
        const pg::OpenRelation table(entry->relid, AccessShareLock);
        const std::string name = pg::quote_name(RelationGetRelationName(table.get()));
        const pg::Restore leave(looking_at_, table->rd_rel->relkind == RELKIND_VIEW ? InvalidOid : entry->relid);
        std::set<int>& reads = result.reads[entry->relid];
        for (const int attribute : selected_attributes(query, entry)) {
            if (attribute < 0) cannot_watch("the query reads a system column of " + name);
            if (attribute > 0) read(table, attribute, reads);
            if (attribute != 0) continue;
            type(table->rd_rel->reltype);
            for (const int each : table.attributes()) read(table, each, reads);
        }
        const char kind = table->rd_rel->relkind;
        if (kind == RELKIND_VIEW) {
            if (core::holds(result.views, entry->relid)) return;
            result.views.push_back(entry->relid);
            this->query(pg::view_query(entry->relid));
        } else if (pg::call(IsCatalogRelationOid, entry->relid)) {
            cannot_watch(name + " is a system catalog, whose changes cannot be watched");
        } else if (kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE) {
            if (is_known_kind(entry->relid, name)) source({entry->relid, entry->inh});
        } else if (is_live_scan(entry->relid)) {
            cannot_watch("the query reads a rollup's live view, which cannot be watched; read the rollup itself");
        } else {
            const char* what = kind == RELKIND_MATVIEW    ? "materialized view"
                               : kind == RELKIND_SEQUENCE ? "sequence"
                                                          : "foreign table";
            cannot_watch(fmt::format("{} is a {}, whose changes cannot be watched", name, what));
        }
    }

    bool is_known_kind(Oid table, const std::string& name) {
        const std::string kind = unknown_table_kind(table);
        if (!kind.empty()) cannot_watch(fmt::format("{} is {}, whose changes cannot be watched", name, kind));
        // Citus plans the query as a whole better than any of its parts.
        if (!kind.empty() && is_citus_table(table)) result.is_wholly_unwatched = true;
        return kind.empty();
    }

    void read(const pg::OpenRelation& table, int attribute, std::set<int>& reads) {
        reads.insert(attribute);
        pg::walk(pg::call(pg::virtual_column, table.get(), attribute), [&](Node* node, int) {
            if (const auto* var = PG_AS(Var, node)) reads.insert(var->varattno);
            calls(node, true);
            return true;
        });
    }

    void source(const Source& source) {
        if (core::holds(result.sources, source)) return;
        result.sources.push_back(source);
        for (const Oid member : source.tables()) {
            result.also_depends_on.insert(member);
            const pg::RelationFacts facts = pg::relation_facts(member).value();
            const std::string name = pg::quote_name(facts.name);
            if (!is_known_kind(member, name)) continue;
            if (facts.kind == RELKIND_FOREIGN_TABLE) {
                cannot_watch(name + " is a foreign table, whose changes cannot be watched");
            } else if (facts.persistence == RELPERSISTENCE_TEMP) {
                cannot_watch(name + " is a temporary table, which other sessions cannot read");
            } else if (facts.persistence == RELPERSISTENCE_UNLOGGED) {
                result.reads_unlogged = true;
            }
        }
    }

    // `direct` is false inside a function's body, where the function's own volatility speaks for what it calls.
    void calls(Node* node, bool direct) {
        if (const auto* var = PG_AS(Var, node)) type(var->vartype);
        if (const auto* constant = PG_AS(Const, node)) type(constant->consttype);
        if (const auto* cast = PG_AS(CoerceToDomain, node)) type(cast->resulttype);
        if (const auto* cast = PG_AS(CoerceViaIO, node)) type(cast->resulttype);
        if (const auto* row = PG_AS(RowExpr, node)) type(row->row_typeid);
        for (const Oid called : functions_of(node)) {
            function(called);
            const std::string name = pg::call(get_func_name, called);
            // This guess only decides whether enum labels go into `meaning`. add_converted_types() adds any that it
            // misses to `more_meaning`.
            const auto prints = [&](const char* word) { return name.find(word) != std::string::npos; };
            may_print_ = may_print_ ||
                         std::ranges::any_of(std::array{"_out", "json", "cat", "format", "quote", "to_string"}, prints);
        }
        may_print_ = may_print_ || IsA(node, XmlExpr) || IsA(node, CoerceViaIO);
        for (const Conversion& conversion : conversions_of(node)) conversions_.emplace(conversion.way, conversion.type);
        if (!direct) return;
        const Purity purity = purity_of(node);
        result.reads_clock = result.reads_clock || purity.kind == Purity::clock;
        result.calls_volatile = result.calls_volatile || purity.kind == Purity::is_volatile;
        result.checks_clock_words = result.checks_clock_words || needs_clock_check(node);
        if (purity.kind != Purity::unwatched) return;
        cannot_watch(purity.reason);
        result.is_wholly_unwatched = result.is_wholly_unwatched || !is_known_node(node);
    }

    void function(Oid oid) {
        if (pg::is_builtin(oid) || !result.functions.insert(oid).second) return;
        pg::call([] { check_stack_depth(); });
        HeapTuple row = pg::cached_row(PROCOID, oid);
        if (row == nullptr) return;  // nothing keeps a function that a body only names from being dropped
        const auto* form = pg::row_of<Form_pg_proc>(row);
        result.meaning += fmt::format("{} {} {} {}", form->proisstrict, form->prosecdef,
                                      function_field(row, Anum_pg_proc_prosrc, TEXTOID),
                                      function_field(row, Anum_pg_proc_proconfig, TEXTARRAYOID));
        for (const AttrNumber field : {Anum_pg_proc_prosqlbody, Anum_pg_proc_proargdefaults}) {
            const std::string tree = function_field(row, field, TEXTOID);
            if (tree.empty()) continue;
            const PGFunction text =
                field == Anum_pg_proc_prosqlbody ? pg_get_function_sqlbody : pg_get_function_arguments;
            result.meaning += pg::to_string(pg::call([&] { return DirectFunctionCall1(text, ObjectIdGetDatum(oid)); }));
            pg::walk(pg::call(stringToNode, tree.c_str()), [&](Node* node, int) {
                calls(node, false);
                return true;
            });
        }
        for (const Oid named : functions_named_in(function_field(row, Anum_pg_proc_prosrc, TEXTOID))) function(named);
        if (form->prokind == PROKIND_AGGREGATE) aggregate(oid);
    }

    void aggregate(Oid oid) {
        HeapTuple row = pg::cached_row(AGGFNOID, oid);
        const auto* form = pg::row_of<Form_pg_aggregate>(row);
        for (const Oid step : {form->aggtransfn, form->aggfinalfn, form->aggcombinefn}) function(step);
        result.meaning += pg::call([&] {
            bool is_null = false;
            const Datum initial = SysCacheGetAttr(AGGFNOID, row, Anum_pg_aggregate_agginitval, &is_null);
            return psprintf("%u %u %s", form->aggtransfn, form->aggfinalfn,
                            is_null ? "" : TextDatumGetCString(initial));
        });
    }

    void type(Oid oid) {
        if (pg::is_builtin(oid) || !result.types.insert(oid).second) return;
        const auto* form = pg::row_of<Form_pg_type>(pg::cached_row(TYPEOID, oid));
        type(form->typbasetype);
        type(form->typelem);
        if (form->typtype == TYPTYPE_ENUM) enums_.push_back(oid);
        if (form->typtype != TYPTYPE_COMPOSITE) return;
        const pg::OpenRelation fields(form->typrelid, AccessShareLock);
        result.also_depends_on.insert(form->typrelid);
        for (const int number : fields.attributes()) {
            result.meaning +=
                fmt::format("{} {},", NameStr(fields.attribute(number)->attname), fields.attribute(number)->atttypid);
            type(fields.attribute(number)->atttypid);
        }
    }
};

}  // namespace

std::set<int> selected_attributes([[maybe_unused]] const Query* query, RangeTblEntry* entry) {
    const Bitmapset* selected = pg::call(pg::selected_columns, query, entry);
    std::set<int> result;
    for (int member = -1; (member = bms_next_member(selected, member)) >= 0;) {
        result.insert(member + FirstLowInvalidHeapAttributeNumber);
    }
    return result;
}

std::string Source::sql() const { return (with_children ? "" : "ONLY ") + pg::relation_sql(relation); }

std::vector<Oid> Source::tables(LOCKMODE lock) const {
    return with_children ? pg::family(relation, lock) : std::vector{relation};
}

bool Survey::watches_nothing() const {
    return std::ranges::all_of(sources,
                               [&](const Source& source) { return unwatched_relations.contains(source.relation); });
}

int Survey::source_index(const Source& source) const {
    return static_cast<int>(std::ranges::find(sources, source) - sources.begin());
}

Survey survey(const Query* query) {
    Surveyor surveyor;
    surveyor.query(query);
    surveyor.add_enum_labels();
    surveyor.check_unnamed_rows();
    surveyor.add_converted_types();
    return std::move(surveyor.result);
}

}  // namespace rollup::analyze
