#include "lifecycle/moving.h"

#include "catalog/rollup.h"
#include "lifecycle/columns.h"
#include "pg/commands.h"
#include "pg/nodes.h"

namespace rollup::lifecycle {
namespace {

std::set<Oid> views_reading(Oid relation) {
    std::set<Oid> rules;
    pg::scan_dependents(RelationRelationId, relation, [&](const FormData_pg_depend& row) {
        if (row.classid == RewriteRelationId) rules.insert(row.objid);
    });
    const auto is_it = [&](Node* node, int) {
        const auto* entry = PG_AS(RangeTblEntry, node);
        return entry != nullptr && entry->rtekind == RTE_RELATION && entry->inFromCl && entry->relid == relation;
    };
    std::set<Oid> views;
    for (const Oid view : core::each(rules, catalog::view_of_rule)) {
        const auto facts = pg::relation_facts(view);
        if (facts && facts->kind == RELKIND_VIEW && pg::contains(pg::view_query(view), is_it)) views.insert(view);
    }
    return views;
}

bool is_hidden_view(Oid view) {
    const auto facts = pg::relation_facts(view);
    return facts && facts->schema == pg::find_schema(catalog::data_schema);
}

std::optional<catalog::Definition> rollup_with_query(Oid view) {
    auto rollup = catalog::definition_of_hidden(view);
    return rollup && rollup->query == view ? rollup : std::nullopt;
}

// Edits a statement that has not been analysed, and in which every name has its schema.
class Substitution {
public:
    explicit Substitution(const Move& move)
        : move_(move),
          from_(name_of(move.from)),
          to_(name_of(move.to)),
          has_same_columns_(column_names(move.from) == column_names(move.to)) {}

    void operator()(Node* node) const {
        if (const auto* select = PG_AS(SelectStmt, node)) {
            for (int i = 0; i < list_length(select->fromClause); i++) {
                void*& item = lfirst(list_nth_cell(select->fromClause, i));
                item = in_item(static_cast<Node*>(item), false);
            }
        }
        // A whole row is cast to its table's type.
        if (auto* type = PG_AS(TypeName, node); type != nullptr && pg::call(equal, type->names, as_list(from_)))
            type->names = as_list(to_);
    }

private:
    static RangeVar* name_of(Oid relation) {
        return pg::call(
            [&] { return makeRangeVar(get_namespace_name(get_rel_namespace(relation)), get_rel_name(relation), -1); });
    }

    static List* as_list(const RangeVar* name) {
        return pg::call([&] { return list_make2(makeString(name->schemaname), makeString(name->relname)); });
    }

    // Under an alias with a column list, columns are matched by position, so they must keep their old order.
    Node* in_item(Node* item, bool by_position) const {
        const auto lists_columns = [](const Alias* alias) { return alias != nullptr && alias->colnames != NIL; };
        if (auto* join = PG_AS(JoinExpr, item)) {
            for (Node** side : {&join->larg, &join->rarg})
                *side = in_item(*side, by_position || lists_columns(join->alias));
        }
        auto* sample = PG_AS(RangeTableSample, item);
        auto* name = PG_AS(RangeVar, sample != nullptr ? sample->relation : item);
        if (name == nullptr || !pg::call(equal, as_list(from_), name->schemaname != nullptr ? as_list(name) : NIL))
            return item;
        Alias* alias = name->alias != nullptr ? name->alias : pg::call(makeAlias, name->relname, NIL);
        name->schemaname = to_->schemaname;
        name->relname = to_->relname;
        const bool reorders = !has_same_columns_ && (by_position || lists_columns(alias));
        name->alias = reorders ? nullptr : alias;
        return reorders ? in_old_order(item, alias) : item;
    }

    Node* in_old_order(Node* item, Alias* alias) const {
        const core::Strings present = column_names(move_.to);
        const std::string sql =
            core::select(core::each(column_names(move_.from),
                                    [&](const std::string& column) {
                                        const std::string name = pg::quote_name(column);
                                        return core::holds(present, column) ? name : "NULL AS " + name;
                                    }),
                         "");
        return pg::call([&] {
            RangeSubselect* subquery = makeNode(RangeSubselect);
            subquery->subquery = linitial_node(RawStmt, raw_parser(sql.c_str(), RAW_PARSE_DEFAULT))->stmt;
            castNode(SelectStmt, subquery->subquery)->fromClause = list_make1(item);
            subquery->alias = alias;
            return pg::node(subquery);
        });
    }

    const Move& move_;
    RangeVar* from_;
    RangeVar* to_;
    bool has_same_columns_;
};

void require_columns(const Move& move, Oid view) {
    const core::Strings present = column_names(move.to);
    for (const int attribute : pg::OpenRelation(move.from, AccessShareLock).attributes()) {
        const std::string column = pg::column_name(move.from, attribute);
        if (core::holds(present, column) || !depends_on(view, move.from, attribute)) continue;
        pg::fail(
            ERRCODE_UNDEFINED_COLUMN,
            {fmt::format(R"("{}" has no column "{}")", pg::relation_name(move.to), column), "",
             "Columns are matched by name. Add or rename it, or first replace the query with one that does without."});
    }
}

// Call it under the safe search path.
Query* moved(const Move& move, Oid view, const core::Strings& names) {
    require_columns(move, view);
    const std::string sql = sql_for_any_types(with_names(pg::view_query(view), names));
    RawStmt* raw = pg::call([&] { return linitial_node(RawStmt, raw_parser(sql.c_str(), RAW_PARSE_DEFAULT)); });
    pg::walk_raw(raw->stmt, Substitution(move));
    return pg::call([&] { return parse_analyze_fixedparams(raw, sql.c_str(), nullptr, 0, nullptr); });
}

}  // namespace

std::map<Oid, catalog::Definition> rollups_reading(Oid relation) {
    std::map<Oid, catalog::Definition> rollups;
    std::vector<Oid> found{relation};
    for (size_t next = 0; next < found.size(); next++) {
        for (const Oid view : views_reading(found[next])) {
            if (!is_hidden_view(view)) {
                if (!core::holds(found, view)) found.push_back(view);
            } else if (const auto rollup = rollup_with_query(view)) {
                rollups.emplace(rollup->table, *rollup);
            }
        }
    }
    return rollups;
}

Move plan_move(Oid from, Oid to) {
    Move move{from, to};
    std::vector<Oid> beneath;
    if (pg::relation_facts(to).value().kind == RELKIND_VIEW) beneath = analyze::survey(pg::view_query(to)).views;
    beneath.push_back(to);
    for (const Oid view : views_reading(from)) {
        if (!is_hidden_view(view)) {
            if (core::holds(beneath, view)) continue;
            std::map<Oid, catalog::Definition> readers = rollups_reading(view);
            if (!readers.empty()) move.views.insert(view);
            move.rollups.merge(readers);
        } else if (const auto rollup = rollup_with_query(view)) {
            move.rollups.emplace(rollup->table, *rollup);
            move.naming.insert(rollup->table);
        }
    }
    return move;
}

Query* moved_query(const Move& move, const catalog::Definition& rollup) {
    catalog::require_same_columns(rollup);
    Query* query = nullptr;
    catalog::as_owner(rollup, [&] { query = moved(move, rollup.query, column_names(rollup.table)); });
    return query;
}

void move_view(const Move& move, Oid view) {
    catalog::Definition like_rollup;
    like_rollup.owner = pg::relation_facts(view).value().owner;
    Query* query = nullptr;
    catalog::as_owner(like_rollup, [&] { query = moved(move, view, column_names(view)); });
    const catalog::ColumnSpecs shown = catalog::columns_of(view);
    const catalog::ColumnSpecs wanted = catalog::columns_of(query);
    if (const auto [before, after] = std::ranges::mismatch(shown, wanted); before != shown.end()) {
        pg::fail(ERRCODE_DATATYPE_MISMATCH,
                 {fmt::format(R"(its column "{}" would change from {} to {})", before->name, type_clause(*before),
                              type_clause(*after)),
                  "", "Create the view afresh on the new source, and move the rollups from the old view to that one."});
    }
    catalog::store_query(view, query);
}

}  // namespace rollup::lifecycle
