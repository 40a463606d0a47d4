// Rows as arrays of texts, which is how they go between a node and the coordinator.
#pragma once

#include "catalog/rollup.h"
#include "pg/spi.h"

namespace rollup::citus {

using Message = std::vector<pg::Text>;

Datum to_array(const Message& message);
Message from_array(Datum array);

// Runs `body` as the owner, and under settings that print every digit. Only then do values read back unchanged.
void with_exact_texts(const catalog::Definition& rollup, const std::function<void()>& body);

Message texts_of(const TupleTableSlot* row);
Datum value_of(const std::string& text, Oid type, int32 typmod = -1);

// A checksum of the query's rows that does not depend on their order.
std::string checksum_of(const std::string& query);

}  // namespace rollup::citus
