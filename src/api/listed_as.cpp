// For sql/builtins.sql, which declares this function itself. It is no part of the extension's schema.
#include "analyze/facts/builtins.h"
#include "api/entry.h"
#include "pg/catalog.h"

using namespace rollup;

// listed_as(catalog regclass, object oid): the list that names a function or a type, or NULL.
Datum rollup_entry_listed_as(FunctionCallInfo fcinfo) {
    constexpr std::array behaviours{"zone",   "named zone", "settings", "prints",      "prints json",
                                    "parses", "json path",  "now",      "other clock", "fresh value"};
    constexpr std::array forms{"settings", "clock words", "today's zone"};
    const char* list = pg::boundary([&]() -> const char* {
        const bool is_type = PG_GETARG_OID(0) == TypeRelationId;
        const Oid object = PG_GETARG_OID(1);
        if (pg::cached_row(is_type ? TYPEOID : PROCOID, object) == nullptr) return nullptr;
        if (is_type) {
            const auto form = analyze::listed_text_form(object);
            return form ? forms.at(static_cast<size_t>(*form)) : nullptr;
        }
        const auto behaviour = analyze::listed_behaviour(object);
        return behaviour ? behaviours.at(static_cast<size_t>(*behaviour)) : nullptr;
    });
    if (list == nullptr) PG_RETURN_NULL();
    PG_RETURN_TEXT_P(cstring_to_text(list));
}
