#include "rewrite/groups.h"

#include "analyze/translate/scope.h"
#include "pg/session.h"
#include "rewrite/refusal.h"
#include "rewrite/sameness.h"

namespace rollup::rewrite {

Node* make_parameter(int number, Oid type) {
    return pg::call([&] {
        Param* parameter = makeNode(Param);
        parameter->paramkind = PARAM_EXTERN;
        parameter->paramid = number;
        parameter->paramtype = type;
        parameter->paramtypmod = -1;
        parameter->location = -1;
        return pg::node(parameter);
    });
}

Node* conformed(Node* value, Node* original) {
    Node* result = pg::call([&]() -> Node* {
        if (getBaseType(exprType(value)) != getBaseType(exprType(original))) return nullptr;
        return applyRelabelType(value, exprType(original), exprTypmod(original), exprCollation(original),
                                COERCE_IMPLICIT_CAST, -1, false);
    });
    if (result == nullptr) throw Refusal{"it would give a value of another type"};
    return result;
}

Groups::Groups(const catalog::Rollup& rollup, const analyze::Summary& summary, const Placing& placing, int place,
               Use use)
    : rollup(&rollup), placing(&placing), place(place), use(std::move(use)), summary_(&summary) {}

core::NodeId Groups::node_of(int stage) const {
    return stage == main_stage ? summary().stage : summary().counted.at(stage - 1).stage;
}

Node* Groups::add(const Output& output, int depth) {
    auto found = std::ranges::find_if(outputs, [&](const Output& other) {
        return other.stage == output.stage && pg::call(equal, other.stored, output.stored);
    });
    if (found == outputs.end()) found = outputs.insert(found, output);
    if (output.stage != every_stage) stages.insert(output.stage);
    const auto number = static_cast<AttrNumber>(found - outputs.begin() + 1);
    if (output.stored == nullptr) return pg::node(pg::call(makeVar, place, number, INT4OID, -1, InvalidOid, depth));
    return pg::node(pg::call(makeVar, place, number, pg::type_of(output.stored), pg::call(exprTypmod, output.stored),
                             pg::collation_of(output.stored), depth));
}

Node* Groups::part(core::ColumnId column, int stage) { return add({stored_column(column, stage), nullptr, stage}); }

Node* Groups::stored_column(core::ColumnId column, Node* like) {
    return pg::node(pg::call(makeVar, 1, static_cast<AttrNumber>(column), pg::type_of(like), pg::call(exprTypmod, like),
                             pg::collation_of(like), 0));
}

Node* Groups::stored_column(core::ColumnId column, int stage) const {
    const core::NodeId node = node_of(stage);
    const catalog::StoredTable stored = rollup->table_of(node);
    const int position = core::positions(rollup->analysis.plan.value().layout(node).value().columns, {column}).at(0);
    const pg::OpenRelation table(stored.relation, AccessShareLock);
    const auto* attribute = table.attribute(stored.attributes[position]);
    return pg::node(pg::call(makeVar, 1, static_cast<AttrNumber>(column), pg::call(getBaseType, attribute->atttypid),
                             -1, attribute->attcollation, 0));
}

Node* Groups::as_stored(Node* expression) const {
    return pg::rewrite(expression, [&](Node* node, int depth) -> Node* {
        if (!analyze::is_own_var(node, depth)) return nullptr;
        Node* value = pg::copy(outputs.at(castNode(Var, node)->varattno - 1).stored);
        if (depth > 0) pg::call(IncrementVarSublevelsUp, value, depth, 0);
        return value;
    });
}

int Groups::add_parameters(int count) { return std::exchange(use.last_parameter, use.last_parameter + count) + 1; }

void Groups::rely_on(Node* expression) { use.dependence = std::max(use.dependence, dependence_of(expression)); }

Node* Groups::build(const std::string& sql, const pg::NamedTrees& trees) const {
    Node* result = nullptr;
    pg::as_role(rollup->definition.owner, {}, [&] { result = pg::parse_expression(sql, trees); });
    return result;
}

Node* Groups::attempt(const std::function<Node*()>& translate) {
    const Groups before = *this;
    Node* result = nullptr;
    try {
        result = translate();
    } catch (const Refusal&) {
        result = nullptr;
    }
    if (result == nullptr) *this = before;
    return result;
}

}  // namespace rollup::rewrite
