#include "analyze/facts/conversions.h"

#include "analyze/facts/builtins.h"
#include "analyze/facts/clock_words.h"
#include "analyze/facts/purity.h"
#include "core/sql.h"
#include "pg/catalog.h"
#include "pg/nodes.h"
#include "pg/sql_json.h"

namespace rollup::analyze {
namespace {

using Conversions = std::vector<Conversion>;

void add_conversions(Conversions& found, Conversion::Way way, std::vector<Node*> values) {
    while (!values.empty()) {
        Node* value = values.back();
        values.pop_back();
        if (const auto* row = PG_AS(RowExpr, value); row != nullptr && row->row_typeid == RECORDOID) {
            std::ranges::copy(pg::items<Node>(row->args), std::back_inserter(values));
        } else {
            found.push_back({way, pg::type_of(value)});
        }
    }
}

void add_parsed_columns(Conversions& found, const List* types) {
    for (const Oid type : pg::items<Oid>(types)) found.push_back({Conversion::parse, type});
}

// A user's aggregate may have a built-in step that prints.
std::optional<Behaviour> behaviour_of_call(Oid function) {
    HeapTuple aggregate = pg::is_builtin(function) ? nullptr : pg::cached_row(AGGFNOID, function);
    if (aggregate == nullptr) return listed_behaviour(function);
    const auto* steps = pg::row_of<Form_pg_aggregate>(aggregate);
    for (const Oid step : {steps->aggtransfn, steps->aggfinalfn}) {
        const auto behaviour = step != InvalidOid ? listed_behaviour(step) : std::nullopt;
        if (behaviour == Behaviour::prints || behaviour == Behaviour::prints_json) return behaviour;
    }
    return std::nullopt;
}

void add_call(Conversions& found, Node* call, Oid function) {
    const auto behaviour = behaviour_of_call(function);
    if (behaviour == Behaviour::prints) add_conversions(found, Conversion::print, operands_of(call));
    if (behaviour == Behaviour::prints_json) add_conversions(found, Conversion::print_json, operands_of(call));
    if (behaviour != Behaviour::parses) return;
    if (pg::type_of(call) != RECORDOID) return found.push_back({Conversion::parse, pg::type_of(call)});
    // A row among the arguments gives the fields. Without one, the column list in FROM does.
    std::vector<Node*> rows = operands_of(call);
    std::erase_if(rows, [](Node* operand) { return pg::type_of(operand) != RECORDOID || IsA(operand, Const); });
    add_conversions(found, Conversion::parse, rows);
}

bool is_declared_immutable(Oid function) { return pg::call(func_volatile, function) == PROVOLATILE_IMMUTABLE; }

bool is_made_of_parts(const FormData_pg_type* type) {
    return IsTrueArrayType(type) || type->typtype == TYPTYPE_DOMAIN || type->typtype == TYPTYPE_COMPOSITE ||
           type->typtype == TYPTYPE_RANGE || type->typtype == TYPTYPE_MULTIRANGE;
}

std::string why_type_is_unwatched(const Conversion& conversion, Oid inner) {
    const auto* type = pg::row_of<Form_pg_type>(pg::cached_row(TYPEOID, inner));
    const bool prints = conversion.way == Conversion::print || conversion.way == Conversion::print_json;
    const auto because = [&](const char* reason) {
        return fmt::format(fmt::runtime(reason), pg::call(format_type_be, inner));
    };
    if (conversion.way == Conversion::try_parse && type->typtype == TYPTYPE_DOMAIN)
        return because("the result depends on the constraints of domain {}, which cannot be watched");
    if (conversion.way == Conversion::print_json) {
        if (const Oid cast = json_cast_of(inner); cast != InvalidOid && !is_declared_immutable(cast))
            return because("the cast of {} to json may read tables; declare its function IMMUTABLE if it reads none");
    }
    // An enum's labels are a part of the fingerprint.
    if (is_made_of_parts(type) || type->typtype == TYPTYPE_ENUM) return "";
    if (prints && (inner == RECORDOID || inner == RECORDARRAYOID)) return "";
    const std::optional<TextForm> form = listed_text_form(inner);
    if (!form) {
        if (!pg::is_builtin(inner) && is_declared_immutable(prints ? type->typoutput : type->typinput)) return "";
        return because("the text of a value of type {} depends on the state of the server, which cannot be watched");
    }
    if (prints || form == TextForm::settings) return "";
    if (form == TextForm::todays_zone) return because("text that is read as {} may take today's offset from UTC");
    if (conversion.is_timeless) return "";
    return because("text that is read as {} may be 'now' or 'today'; use to_timestamp() or to_date() with a format");
}

}  // namespace

std::vector<Conversion> conversions_of(Node* node) {
    Conversions found;
    if (const auto* cast = PG_AS(CoerceViaIO, node)) {
        add_conversions(found, Conversion::print, {pg::node(cast->arg)});
        found.push_back(
            {Conversion::parse, cast->resulttype, needs_clock_check(node) || lacks_clock_words(pg::node(cast->arg))});
    } else if (const auto json = pg::json_work(node)) {
        add_conversions(found, Conversion::print_json, json->printed);
        add_conversions(found, Conversion::print_json, json->variables);
        if (json->parsed != InvalidOid) found.push_back({Conversion::try_parse, json->parsed});
    } else if (const auto* xml = PG_AS(XmlExpr, node)) {
        add_conversions(found, Conversion::print, pg::items<Node>(xml->args));
        add_conversions(found, Conversion::print, pg::items<Node>(xml->named_args));
    } else if (const auto* table = PG_AS(TableFunc, node)) {
        add_parsed_columns(found, table->coltypes);
    } else if (const auto* item = PG_AS(RangeTblFunction, node)) {
        const auto parses = [](Node* inner, int) {
            return IsA(inner, FuncExpr) && listed_behaviour(castNode(FuncExpr, inner)->funcid) == Behaviour::parses;
        };
        if (pg::contains(item->funcexpr, parses)) add_parsed_columns(found, item->funccoltypes);
    } else {
        for (const Oid function : functions_of(node)) add_call(found, node, function);
    }
    return found;
}

std::vector<Oid> types_within(Oid type) {
    std::vector<Oid> types{type};
    const auto add = [&](Oid inner) {
        if (!core::holds(types, inner)) types.push_back(inner);
    };
    for (size_t done = 0; done < types.size();) {
        const auto* form = pg::row_of<Form_pg_type>(pg::cached_row(TYPEOID, types[done++]));
        if (IsTrueArrayType(form)) add(form->typelem);
        if (form->typtype == TYPTYPE_DOMAIN) add(form->typbasetype);
        if (form->typtype == TYPTYPE_RANGE) add(pg::call(get_range_subtype, form->oid));
        if (form->typtype == TYPTYPE_MULTIRANGE) add(pg::call(get_multirange_range, form->oid));
        if (form->typtype != TYPTYPE_COMPOSITE) continue;
        const pg::OpenRelation fields(form->typrelid, AccessShareLock);
        for (const int number : fields.attributes()) add(fields.attribute(number)->atttypid);
    }
    return types;
}

Oid json_cast_of(Oid type) {
    if (type < FirstNormalObjectId) return InvalidOid;
    return pg::call([&] {
        Oid function = InvalidOid;
        const CoercionPathType path = find_coercion_pathway(JSONOID, type, COERCION_EXPLICIT, &function);
        return path == COERCION_PATH_FUNC ? function : InvalidOid;
    });
}

std::string why_unwatched(const Conversion& conversion) {
    for (const Oid inner : types_within(conversion.type)) {
        if (std::string reason = why_type_is_unwatched(conversion, inner); !reason.empty()) return reason;
    }
    return "";
}

}  // namespace rollup::analyze
