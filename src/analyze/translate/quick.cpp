#include "analyze/translate/quick.h"

#include "analyze/translate/builder.h"
#include "pg/time_spans.h"

namespace rollup::analyze {
namespace {

bool is_bucket(Node* node, int) {
    const auto* call = PG_AS(FuncExpr, node);
    return call != nullptr && (call->funcid == F_DATE_TRUNC_TEXT_TIMESTAMPTZ ||
                               call->funcid == F_DATE_TRUNC_TEXT_TIMESTAMP || call->funcid == F_DATE_TIMESTAMPTZ);
}

// Each has a twin of its name in the extension's schema.
Node* quickened(Node* node, int depth) {
    if (!is_bucket(node, depth)) return nullptr;
    auto* call = castNode(FuncExpr, pg::rewrite_children(node, quickened, depth));
    call->funcformat = COERCE_EXPLICIT_CALL;
    call->funcid = pg::call([&] {
        Oid* types = nullptr;
        int count = 0;
        get_func_signature(call->funcid, &types, &count);
        List* name = list_make2(makeString(pstrdup("rollup")), makeString(get_func_name(call->funcid)));
        return LookupFuncName(name, count, types, false);
    });
    return pg::node(call);
}

}  // namespace

Node* with_quick_buckets(Node* expression) {
    return pg::contains(expression, is_bucket) ? pg::rewrite(expression, quickened) : nullptr;
}

int64 span_of_bucket(Node* expression) {
    const auto* call = PG_AS(FuncExpr, expression);
    if (call == nullptr || !(is_bucket(expression, 0) || call->funcid == F_DATE_TIMESTAMP)) return 0;
    const std::vector<Node*> arguments = pg::items<Node>(call->args);
    if (!column_of(arguments.back())) return 0;
    if (arguments.size() == 1) return USECS_PER_DAY;
    const auto* unit = PG_AS(Const, arguments[0]);
    if (unit == nullptr || unit->constisnull) return 0;
    return pg::call([&] { return pg::span_length(DatumGetTextPP(unit->constvalue)); });
}

}  // namespace rollup::analyze
