#include "pg/values.h"

namespace rollup::pg {
namespace {

bool is_row(const ValueType& type) {
    return type.type->typtype == TYPTYPE_COMPOSITE || type.type->type_id == RECORDOID;
}

// Field by field, since one row may hold a field compressed that another holds plain.
void append_row_image(StringInfo image, Datum value) {
    check_stack_depth();
    HeapTupleHeader row = DatumGetHeapTupleHeader(value);
    TupleDesc fields = lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(row), HeapTupleHeaderGetTypMod(row));
    HeapTupleData tuple{};
    tuple.t_len = HeapTupleHeaderGetDatumLength(row);
    tuple.t_data = row;
    for (int i = 0; i < fields->natts; i++) {
        if (TupleDescAttr(fields, i)->attisdropped) continue;
        bool is_null = false;
        const Datum field = heap_getattr(&tuple, i + 1, fields, &is_null);
        append_image(image, value_type(TupleDescAttr(fields, i)->atttypid, InvalidOid), field, is_null);
    }
    ReleaseTupleDesc(fields);
}

StringInfoData image_of(const ValueType& type, Datum value, bool is_null) {
    StringInfoData image;
    initStringInfo(&image);
    append_image(&image, type, value, is_null);
    return image;
}

}  // namespace

ValueType value_type(Oid type, Oid collation) {
    return {lookup_type_cache(getBaseType(type), TYPECACHE_EQ_OPR_FINFO | TYPECACHE_HASH_EXTENDED_PROC_FINFO),
            collation != InvalidOid ? collation : DEFAULT_COLLATION_OID};
}

void append_image(StringInfo image, const ValueType& type, Datum value, bool is_null) {
    appendStringInfoChar(image, is_null ? 0 : 1);
    if (is_null) return;
    const int length = type.type->typlen;
    if (type.type->typbyval) {
        Datum bytes = 0;
        store_att_byval(&bytes, value, length);
        appendBinaryStringInfo(image, reinterpret_cast<const char*>(&bytes), length);
    } else if (length > 0) {
        appendBinaryStringInfo(image, DatumGetPointer(value), length);
    } else if (length == -2) {
        appendBinaryStringInfo(image, DatumGetCString(value), static_cast<int>(strlen(DatumGetCString(value)) + 1));
    } else if (is_row(type)) {
        append_row_image(image, value);
    } else {
        const varlena* plain = PG_DETOAST_DATUM_PACKED(value);
        const auto size = static_cast<int>(VARSIZE_ANY_EXHDR(plain));
        appendBinaryStringInfo(image, reinterpret_cast<const char*>(&size), sizeof size);
        appendBinaryStringInfo(image, VARDATA_ANY(plain), size);
    }
}

uint64 hash_by_equality(uint64 hash, const ValueType& type, Datum value, bool is_null) {
    FmgrInfo* function = &type.type->hash_extended_proc_finfo;
    if (is_null || function->fn_oid == InvalidOid) return hash_combine64(hash, 0);
    return hash_combine64(hash, DatumGetUInt64(FunctionCall2Coll(function, type.collation, value, Int64GetDatum(0))));
}

uint64 hash_by_image(uint64 hash, const ValueType& type, Datum value, bool is_null) {
    const StringInfoData image = image_of(type, value, is_null);
    hash = hash_combine64(hash, hash_bytes_extended(reinterpret_cast<const unsigned char*>(image.data), image.len, 0));
    pfree(image.data);
    return hash;
}

bool same_image(const ValueType& type, Datum a, bool a_is_null, Datum b, bool b_is_null) {
    if (a_is_null || b_is_null) return a_is_null == b_is_null;
    // The bits above a short value depend on whether it was computed or read from a row.
    if (type.type->typbyval) return ((a ^ b) << (BITS_PER_BYTE * (sizeof a - type.type->typlen))) == 0;
    if (!is_row(type)) return datum_image_eq(a, b, false, type.type->typlen);
    const StringInfoData left = image_of(type, a, false);
    const StringInfoData right = image_of(type, b, false);
    return left.len == right.len && memcmp(left.data, right.data, left.len) == 0;
}

bool same_value(const ValueType& type, Datum a, bool a_is_null, Datum b, bool b_is_null) {
    if (a_is_null || b_is_null) return a_is_null == b_is_null;
    return DatumGetBool(FunctionCall2Coll(&type.type->eq_opr_finfo, type.collation, a, b));
}

}  // namespace rollup::pg
