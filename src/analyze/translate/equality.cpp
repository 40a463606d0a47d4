#include "analyze/translate/equality.h"

namespace rollup::analyze {
namespace {

Oid base_type(Node* value) { return pg::call(getBaseType, pg::type_of(value)); }

bool is_json(Node* value) { return base_type(value) == JSONOID || base_type(value) == JSONARRAYOID; }

Node* cast_through_text(Node* value, Oid type, Oid collation) {
    auto* cast = pg::call([] { return makeNode(CoerceViaIO); });
    cast->arg = reinterpret_cast<Expr*>(value);
    cast->resulttype = type;
    cast->resultcollid = collation;
    cast->coerceformat = COERCE_EXPLICIT_CAST;
    cast->location = -1;
    return pg::node(cast);
}

}  // namespace

bool equality_is_identity(Node* expression) {
    return pg::call([&] {
        const Oid base = getBaseType(exprType(expression));
        // Trailing spaces do not count in char(n), and the fields of an interval trade off.
        if (base == BPCHAROID || base == INTERVALOID) return false;
        if (type_is_enum(base)) return true;
        const TypeCacheEntry* type = lookup_type_cache(base, TYPECACHE_BTREE_OPFAMILY);
        const Oid test =
            get_opfamily_proc(type->btree_opf, type->btree_opintype, type->btree_opintype, BTEQUALIMAGE_PROC);
        const Oid collation = type_is_collatable(base) && exprCollation(expression) == InvalidOid
                                  ? DEFAULT_COLLATION_OID
                                  : exprCollation(expression);
        return test != InvalidOid &&
               DatumGetBool(OidFunctionCall1Coll(test, collation, ObjectIdGetDatum(type->btree_opintype)));
    });
}

Oid own_function(const char* name, std::initializer_list<Oid> argument_types) {
    return pg::call([&] {
        List* qualified = list_make2(makeString(pstrdup("rollup")), makeString(pstrdup(name)));
        return LookupFuncName(qualified, static_cast<int>(argument_types.size()), argument_types.begin(), false);
    });
}

Node* make_image(Node* expression) {
    const Oid function = own_function("image", {ANYOID});
    return pg::call([&] {
        return pg::node(
            makeFuncExpr(function, BYTEAOID, list_make1(expression), InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
    });
}

Node* as_key(Node* value) { return is_json(value) ? cast_through_text(value, TEXTOID, DEFAULT_COLLATION_OID) : value; }

Node* from_key(Node* key, Node* value) {
    return is_json(value) ? cast_through_text(key, base_type(value), InvalidOid) : key;
}

void require_equality(const Builder& builder, const Columns& keys) {
    for (const ColumnId key : keys) {
        const core::Type& type = builder.plan.type(key);
        if (type.equals.empty())
            throw Unsupported{"rows would be looked up by a value of type " + type.sql + ", which has no equality"};
    }
}

void require_usual_equality(Node* expression, const SortGroupClause* clause) {
    if (clause->eqop != pg::call(lookup_type_cache, base_type(expression), TYPECACHE_EQ_OPR)->eq_opr) {
        throw Unsupported{"a key is compared by an operator other than its type's own equality"};
    }
}

}  // namespace rollup::analyze
