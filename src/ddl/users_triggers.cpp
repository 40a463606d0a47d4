#include "ddl/users_triggers.h"

#include "catalog/definition.h"
#include "catalog/triggers.h"
#include "pg/catalog.h"

namespace rollup::ddl {

void warn_unless_it_fires(const CreateTrigStmt* command) {
    const Oid table = pg::find_relation(command->relation);
    // A dump has the guard as a command like any other.
    if (strcmp(command->trigname, catalog::guard_name) == 0 || !catalog::find_definition(table)) return;
    const std::string trigger =
        fmt::format(R"(trigger "{}" on rollup "{}")", command->trigname, pg::relation_name(table));
    if (command->timing == TRIGGER_TYPE_BEFORE && command->events != TRIGGER_TYPE_TRUNCATE) {
        pg::report(WARNING, {trigger + " will not fire",
                             "A refresh fires no BEFORE trigger, since the rows must stay those of the query.",
                             "Make it an AFTER trigger."});
    } else if (command->initdeferred) {
        pg::report(WARNING, {trigger + " cannot fire, and will make refreshes fail",
                             "A deferred trigger would run at the commit, and not as the rollup's owner.",
                             "Leave out INITIALLY DEFERRED."});
    }
}

}  // namespace rollup::ddl
