// Rows as arrays of texts, which is how they go between a node and the coordinator.
#pragma once

#include "catalog/rollup.h"
#include "pg/spi.h"

namespace rollup::citus {

using Message = std::vector<pg::Text>;

Datum to_array(const Message& message);
Message from_array(Datum array);

// Values read back the same only in here: as the owner, and with no digit left out.
void with_exact_texts(const catalog::Definition& rollup, const std::function<void()>& body);

Message texts_of(const TupleTableSlot* row);
Datum value_of(const std::string& text, Oid type, int32 typmod = -1);

// The same for the same rows, in any order.
std::string checksum_of(const std::string& query);

}  // namespace rollup::citus
