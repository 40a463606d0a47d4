#include "pg/commands.h"

#include "pg/catalog.h"
#include "pg/compat.h"
#include "pg/replication.h"

namespace rollup::pg {
namespace {

bool collect_raw_node(Node* node, void* nodes) {
    if (node == nullptr) return false;
    *static_cast<List**>(nodes) = lappend(*static_cast<List**>(nodes), node);
    return raw_expression_tree_walker(node, callback(collect_raw_node), nodes);
}

}  // namespace

void as_command(Node* command, const std::function<Oid()>& body) {
    const bool has_state = call([] { return EventTriggerBeginCompleteQuery(); });
    try {
        call(EventTriggerDDLCommandStart, command);
        const ObjectAddress address{RelationRelationId, body(), 0};
        call([&] {
            if (address.objectId != InvalidOid)
                EventTriggerCollectSimpleCommand(address, InvalidObjectAddress, command);
            EventTriggerSQLDrop(command);
            EventTriggerDDLCommandEnd(command);
            CommandCounterIncrement();
        });
    } catch (...) {
        if (has_state) EventTriggerEndCompleteQuery();
        throw;
    }
    if (has_state) EventTriggerEndCompleteQuery();
}

Oid find_and_lock(const RangeVar* name, const std::function<void(Oid)>& lock) {
    for (Oid locked = InvalidOid;;) {
        const Oid found = find_relation(name);
        if (found == locked || found == InvalidOid) return found;
        lock(locked = found);
    }
}

bool may_maintain(Oid relation, Oid role) {
#if PG_VERSION_NUM >= 170000
    if (call(pg_class_aclcheck, relation, role, AclMode{ACL_MAINTAIN}) == ACLCHECK_OK) return true;
#endif
    return call(owns_relation, relation, role);
}

bool is_being_dropped(Oid catalog, Oid object) {
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, catalog, object, 0);
    return holds_lock(tag, AccessExclusiveLock);
}

void walk_raw(Node* tree, const std::function<void(Node*)>& visit) {
    List* nodes = NIL;
    call(collect_raw_node, tree, static_cast<void*>(&nodes));
    for (int i = 0; i < list_length(nodes); i++) visit(static_cast<Node*>(list_nth(nodes, i)));
}

}  // namespace rollup::pg
