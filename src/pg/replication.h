// The server's logical decoding, with its differences between versions. These are server calls.
#pragma once

#include "pg/server.h"

extern "C" {
#include "access/xloginsert.h"
#include "catalog/pg_control.h"
#include "replication/logical.h"
#include "replication/output_plugin.h"
#include "replication/slot.h"
#include "storage/standby.h"
}

namespace rollup::pg {

#if PG_VERSION_NUM >= 170000
inline HeapTuple tuple_of(HeapTuple decoded) { return decoded; }
#else
inline HeapTuple tuple_of(ReorderBufferTupleBuf* decoded) { return decoded != nullptr ? &decoded->tuple : nullptr; }
#endif

inline std::string lsn_text(XLogRecPtr position) {
    return fmt::format("{:X}/{:X}", position >> 32U, position & 0xFFFFFFFF);
}

inline bool holds_lock(const LOCKTAG& tag, LOCKMODE mode) {
#if PG_VERSION_NUM >= 170000
    return LockHeldByMe(&tag, mode, false);
#else
    return LockHeldByMe(&tag, mode);
#endif
}

inline bool holds_lock(Oid relation, LOCKMODE mode) {
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, relation);
    return holds_lock(tag, mode);
}

}  // namespace rollup::pg
