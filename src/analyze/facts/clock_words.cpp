#include "analyze/facts/clock_words.h"

#include "analyze/facts/purity.h"
#include "core/sql.h"
#include "pg/catalog.h"
#include "pg/nodes.h"

namespace rollup::analyze {
namespace {

std::optional<std::string> literal_text(Node* node) {
    const auto* constant = PG_AS(Const, pg::without_relabel(node));
    if (constant == nullptr) return std::nullopt;
    if (constant->constisnull) return "";
    if (constant->consttype == UNKNOWNOID) return DatumGetCString(constant->constvalue);
    if (!core::holds(std::array<Oid, 3>{TEXTOID, VARCHAROID, BPCHAROID}, constant->consttype)) return std::nullopt;
    return pg::to_string(constant->constvalue);
}

// Each of 'now', 'today', 'tomorrow' and 'yesterday' has a w or a y, so pieces without those letters cannot be joined
// into one.
bool lacks_telling_letters(std::string_view text) { return text.find_first_of("wWyY") == std::string_view::npos; }

// Names of months and days may be translated, so only the fields that print digits pass.
bool prints_digits(std::string_view format) {
    constexpr std::array<std::string_view, 10> fields{"YYYY", "MM", "DD", "HH24", "MI",
                                                      "SS",   "MS", "US", "FM",   "\"T\""};
    while (!format.empty()) {
        const auto* field = std::ranges::find_if(fields, [&](std::string_view f) { return format.starts_with(f); });
        if (field == fields.end() && !core::holds(std::string_view(" -+/:.0123456789"), format[0])) return false;
        format.remove_prefix(field != fields.end() ? field->size() : 1);
    }
    return true;
}

constexpr Oid text_concatenation = 654;  // the operator ||, which has no symbol in pg_operator_d.h
constexpr const char* words = "now|today|tomorrow|yesterday";
constexpr const char* complaint = "(a word that moves with the clock)";

Node* constant_of(const char* text) {
    return pg::node(pg::call(makeConst, TEXTOID, -1, DEFAULT_COLLATION_OID, -1, pg::to_text(text), false, false));
}

// regexp_replace('' COLLATE "C" || text, words, complaint, 'i'), since not every collation allows patterns.
Expr* checked(Node* text) {
    const std::array constants{constant_of(""), constant_of(words), constant_of(complaint), constant_of("i")};
    return pg::call([&] {
        CollateExpr* empty = makeNode(CollateExpr);
        empty->arg = reinterpret_cast<Expr*>(constants[0]);
        empty->collOid = C_COLLATION_OID;
        Expr* plain = make_opclause(text_concatenation, TEXTOID, false, &empty->xpr, reinterpret_cast<Expr*>(text),
                                    C_COLLATION_OID, C_COLLATION_OID);
        return &makeFuncExpr(F_REGEXP_REPLACE_TEXT_TEXT_TEXT_TEXT, TEXTOID,
                             list_make4(plain, constants[1], constants[2], constants[3]), C_COLLATION_OID,
                             C_COLLATION_OID, COERCE_EXPLICIT_CALL)
                    ->xpr;
    });
}

}  // namespace

bool lacks_clock_words(Node* text) {
    pg::call([] { check_stack_depth(); });
    constexpr std::array<Oid, 8> figures{INT2OID, INT4OID, INT8OID,      NUMERICOID,
                                         DATEOID, TIMEOID, TIMESTAMPOID, TIMESTAMPTZOID};
    constexpr std::array<Oid, 7> joiners{F_TEXTCAT,   F_ANYTEXTCAT,          F_TEXTANYCAT,         F_CONCAT,
                                         F_CONCAT_WS, F_LPAD_TEXT_INT4_TEXT, F_RPAD_TEXT_INT4_TEXT};
    text = pg::without_relabel(text);
    if (const auto literal = literal_text(text)) return lacks_telling_letters(*literal);
    if (core::holds(figures, pg::type_of(text)) || pg::type_of(text) == FLOAT8OID) return true;
    if (const auto* cast = PG_AS(CoerceViaIO, text))
        return (cast->resulttype == TEXTOID || cast->resulttype == VARCHAROID) &&
               lacks_clock_words(pg::node(cast->arg));
    if (!IsA(text, FuncExpr) && !IsA(text, OpExpr)) return false;
    const Oid function = functions_of(text).at(0);
    const std::vector<Node*> operands = operands_of(text);
    if (function == F_TO_CHAR_TIMESTAMP_TEXT || function == F_TO_CHAR_TIMESTAMPTZ_TEXT)
        return prints_digits(literal_text(operands[1]).value_or("?"));
    return core::holds(joiners, function) && std::ranges::all_of(operands, lacks_clock_words);
}

bool needs_clock_check(Node* node) {
    const auto* cast = PG_AS(CoerceViaIO, node);
    if (cast == nullptr) return false;
    Node* text = pg::node(cast->arg);
    return core::holds(std::array<Oid, 4>{DATEOID, TIMEOID, TIMESTAMPOID, TIMESTAMPTZOID}, cast->resulttype) &&
           core::holds(std::array<Oid, 3>{TEXTOID, VARCHAROID, BPCHAROID}, pg::type_of(text)) &&
           !lacks_clock_words(text) && pg::contains(text, [](Node* inner, int) { return IsA(inner, Var); });
}

Node* with_clock_checks(Node* expression) {
    if (plans_as_0_1) return expression;
    if (!pg::contains(expression, [](Node* node, int) { return needs_clock_check(node); })) return expression;
    const pg::Replacer check = [&](Node* node, int depth) -> Node* {
        if (!needs_clock_check(node)) return nullptr;
        auto* cast = castNode(CoerceViaIO, pg::rewrite_children(node, check, depth));
        cast->arg = checked(pg::node(cast->arg));
        return pg::node(cast);
    };
    return pg::rewrite(expression, check);
}

}  // namespace rollup::analyze
