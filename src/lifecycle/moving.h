// Makes what reads one relation read another.
#pragma once

#include "catalog/definition.h"

namespace rollup::lifecycle {

// The rollups whose queries read the relation, also through views, by the OID of NAME.
std::map<Oid, catalog::Definition> rollups_reading(Oid relation);

struct Move {
    Oid from;
    Oid to;

    std::map<Oid, catalog::Definition> rollups{};
    std::set<Oid> naming{};  // the rollups whose own queries name `from`
    std::set<Oid> views{};   // users' views that name it, and that one of the rollups reads
};

// It locks only what `to` reads. A view that `to` is made of goes on reading `from`.
Move plan_move(Oid from, Oid to);

// These match columns by name. The rollup's query is only returned, for replace_query().
Query* moved_query(const Move& move, const catalog::Definition& rollup);
void move_view(const Move& move, Oid view);

}  // namespace rollup::lifecycle
