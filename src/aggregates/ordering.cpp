#include "aggregates/ordering.h"

namespace rollup::aggregates {
namespace {

int sign_of(int number) { return (number > 0 ? 1 : 0) - (number < 0 ? 1 : 0); }

pg::ValueType with_comparison(Oid type, Oid collation) {
    const pg::ValueType found = pg::value_type(type, collation);
    lookup_type_cache(found.type->type_id, TYPECACHE_CMP_PROC_FINFO);
    return found;
}

}  // namespace

pg::ValueType ordered_type(Oid type, Oid collation) {
    const pg::ValueType found = with_comparison(type, collation);
    if (found.type->cmp_proc == InvalidOid) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION), errmsg("type %s has no order", format_type_be(type)),
                errhint("Order by a value that ORDER BY can sort."));
    }
    return found;
}

int compare_in_order(const pg::ValueType& type, Datum a, Datum b) {
    return sign_of(DatumGetInt32(FunctionCall2Coll(&type.type->cmp_proc_finfo, type.collation, a, b)));
}

int compare_images(const pg::ValueType& type, NullableDatum a, NullableDatum b) {
    if (pg::same_image(type, a.value, a.isnull, b.value, b.isnull)) return 0;
    StringInfoData images;
    initStringInfo(&images);
    pg::append_image(&images, type, a.value, a.isnull);
    const int left = images.len;
    pg::append_image(&images, type, b.value, b.isnull);
    const int right = images.len - left;
    const int order = memcmp(images.data, images.data + left, std::min(left, right));
    pfree(images.data);
    return sign_of(order != 0 ? order : left - right);
}

pg::ValueType tie_breaker(Oid type) { return with_comparison(type, C_COLLATION_OID); }

int break_tie(const pg::ValueType& breaker, NullableDatum a, NullableDatum b, bool descending) {
    if (a.isnull || b.isnull) return (a.isnull ? 1 : 0) - (b.isnull ? 1 : 0);
    // The type cache reports a comparison function for a row without a named type, even if its fields have no order.
    const Oid type = breaker.type->type_id;
    const bool has_order = breaker.type->cmp_proc != InvalidOid && type != RECORDOID && type != RECORDARRAYOID;
    const int order = has_order ? compare_in_order(breaker, a.value, b.value) : 0;
    return (order != 0 ? order : compare_images(breaker, a, b)) * (descending ? -1 : 1);
}

}  // namespace rollup::aggregates
