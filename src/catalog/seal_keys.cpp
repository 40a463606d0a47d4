#include "catalog/seal_keys.h"

#include "analyze/analysis.h"
#include "analyze/translate/equality.h"
#include "pg/queries.h"

namespace rollup::catalog {
namespace {

constexpr char free_key = '-';
constexpr std::string_view kind_letters = "sae";
constexpr std::string_view null_value = "\\N";

// Well below what a B-tree takes, in any encoding.
constexpr size_t longest_place = 600;

// The letter of a key's type in an outline. A type has one only if two values are equal exactly when their texts are.
// An enum has none, since its labels can be renamed.
char letter_of(Oid type, Oid collation) {
    const bool by_bytes = collation == InvalidOid || pg::call(get_collation_isdeterministic, collation);
    switch (type) {
        case INT2OID:
        case INT4OID:
        case INT8OID:
            return 'i';
        case BOOLOID:
            return 'b';
        case DATEOID:
            return 'd';
        case TIMESTAMPOID:
            return 't';
        case TIMESTAMPTZOID:
            return 'z';
        case TEXTOID:
        case VARCHAROID:
            return by_bytes ? 's' : free_key;
        case BPCHAROID:
            return by_bytes ? 'c' : free_key;
        case NUMERICOID:
            return 'n';
        case UUIDOID:
            return 'u';
        default:
            return free_key;
    }
}

char capital(char letter) { return static_cast<char>(pg_ascii_toupper(letter)); }

int64 as_number(Oid type, Datum value) {
    if (type == BOOLOID) return DatumGetBool(value) ? 1 : 0;
    if (type == INT2OID) return DatumGetInt16(value);
    return type == INT4OID || type == DATEOID ? DatumGetInt32(value) : DatumGetInt64(value);
}

Datum from_number(Oid type, int64 number) {
    if (type == BOOLOID) return BoolGetDatum(number != 0);
    if (type == INT2OID) return Int16GetDatum(static_cast<int16>(number));
    return type == INT4OID || type == DATEOID ? Int32GetDatum(static_cast<int32>(number)) : Int64GetDatum(number);
}

std::string as_text(char letter, Datum value) {
    if (letter == 'n') return pg::call([&] { return numeric_normalize(DatumGetNumeric(value)); });
    if (letter == 'u') return pg::call([&] { return DatumGetCString(DirectFunctionCall1(uuid_out, value)); });
    std::string text = pg::to_string(value);
    if (letter == 'c') text.erase(text.find_last_not_of(' ') + 1);
    return text;
}

void append_value(std::string& place, std::string_view value) {
    for (const char byte : value) {
        if (byte == ',' || byte == '\\') place += '\\';
        place += byte;
    }
    place += ',';
}

// Takes the first value off the text. Returns nothing for NULL.
std::optional<std::string> take_value(std::string_view& rest) {
    const bool is_null = rest.starts_with(null_value);
    std::string value;
    size_t next = 0;
    for (; next < rest.size() && rest[next] != ','; next++) {
        if (rest[next] == '\\' && next + 1 < rest.size()) next++;
        value += rest[next];
    }
    rest.remove_prefix(std::min(next + 1, rest.size()));
    return is_null ? std::nullopt : std::optional(value);
}

const Var* key_in(void* node) { return PG_AS(Var, pg::without_relabel(static_cast<Node*>(node))); }

bool reads_keys(void* node) {
    return pg::contains(node, [](Node* inner, int) { return IsA(inner, Var); });
}

// The B-tree strategy of an operator that compares a key as its type does, or 0.
int strategy_for(const Var* key, Oid op) {
    return pg::call([&] {
        return get_op_opfamily_strategy(
            op, lookup_type_cache(getBaseType(key->vartype), TYPECACHE_BTREE_OPFAMILY)->btree_opf);
    });
}

// Whether the node compares its first argument, a key, with constants.
bool compares_whole_key(Node* node) {
    const auto is_own = [](List* sides, Oid op, Oid collation) {
        const Var* key = list_length(sides) == 2 ? key_in(linitial(sides)) : nullptr;
        return key != nullptr && !reads_keys(lsecond(sides)) && collation == key->varcollid &&
               strategy_for(key, op) != 0;
    };
    if (const auto* op = PG_AS(OpExpr, node)) return is_own(op->args, op->opno, op->inputcollid);
    if (const auto* any = PG_AS(ScalarArrayOpExpr, node)) return is_own(any->args, any->opno, any->inputcollid);
    return IsA(node, NullTest) && key_in(castNode(NullTest, node)->arg) != nullptr;
}

}  // namespace

const char* to_string(SealKind kind) { return std::array{"sealed", "aged", "expired"}.at(static_cast<size_t>(kind)); }

bool Box::misses(const Box& other) const {
    return !std::ranges::equal(extents, other.extents, [](const Extent& a, const Extent& b) {
        return a.kind == Extent::any || b.kind == Extent::any ||
               (a.kind == b.kind && a.text == b.text && a.low <= b.high && b.low <= a.high);
    });
}

bool Box::contains(const Box& other) const {
    return std::ranges::equal(extents, other.extents, [](const Extent& a, const Extent& b) {
        return a.kind == Extent::any || (a.kind == b.kind && a.text == b.text && a.low <= b.low && b.high <= a.high);
    });
}

bool KeysRead::are_among(std::span<const int> places) const {
    return std::ranges::all_of(keys, [&](int key) { return places[key] >= 0; });
}

KeysRead keys_read(Node* condition) {
    KeysRead read;
    pg::walk(condition, [&](Node* node, int) {
        if (IsA(node, Var)) read.keys.insert(castNode(Var, node)->varattno - 1);
        return true;
    });
    pg::walk(condition, [&](Node* node, int) {
        if (IsA(node, Var) && !analyze::equality_is_identity(node)) read.respects_equality = false;
        return !compares_whole_key(node);
    });
    return read;
}

std::string_view heading_of(std::string_view place) { return place.substr(0, place.find(':')); }

SealKind kind_at(std::string_view place) {
    const size_t found = place.empty() ? std::string_view::npos : kind_letters.find(place[0]);
    return found == std::string_view::npos ? SealKind::sealed : static_cast<SealKind>(found);
}

SealKeys::SealKeys(Oid table, const std::vector<int>& positions) {
    const ColumnSpecs all = columns_of(table);
    for (const int position : positions) {
        columns_.push_back(all.at(position));
        columns_.back().name = name(columns_.size());
        types_.push_back(pg::call(getBaseType, all[position].type));
        letters_ += letter_of(types_.back(), all[position].collation);
    }
}

Node* SealKeys::parse(const std::string& condition) const { return analyse_condition(condition, columns_); }

bool SealKeys::is_time(size_t key) const { return core::holds(std::string_view("dtz"), letters_.at(key)); }

bool SealKeys::is_counted(size_t key) const { return is_time(key) || letters_[key] == 'i' || letters_[key] == 'b'; }

int64 SealKeys::number_of(size_t key, Datum value) const { return as_number(types_.at(key), value); }

std::optional<Extent> SealKeys::compared(size_t key, const OpExpr* op, bool is_flipped) const {
    int strategy = strategy_for(key_in(list_nth(op->args, is_flipped ? 1 : 0)), op->opno);
    auto* other = static_cast<Node*>(list_nth(op->args, is_flipped ? 0 : 1));
    if (strategy == 0 || reads_keys(other)) return std::nullopt;
    if (is_flipped) strategy = BTMaxStrategyNumber + 1 - strategy;
    Oid type = pg::call(getBaseType, pg::type_of(other));
    // To compare times of two types, the server also converts the less precise one.
    if (is_time(key) && type != types_[key] && (type == DATEOID || types_[key] == TIMESTAMPTZOID)) {
        type = types_[key];
        other = pg::parse_expression("time_::" + pg::type_sql(type), {{"time_", other}});
    }
    if (letter_of(type, op->inputcollid) != letters_[key]) return std::nullopt;
    const Const* value = IsA(other, Const) ? castNode(Const, other) : pg::evaluate(other, nullptr);
    if (value->constisnull) return std::nullopt;

    Extent extent{Extent::values};
    if (!is_counted(key)) {
        extent.text = as_text(letters_[key], value->constvalue);
        return strategy == BTEqualStrategyNumber ? std::optional(extent) : std::nullopt;
    }
    const int64 number = as_number(type, value->constvalue);
    if ((strategy == BTLessStrategyNumber && number == PG_INT64_MIN) ||
        (strategy == BTGreaterStrategyNumber && number == PG_INT64_MAX))
        return std::nullopt;
    if (strategy <= BTEqualStrategyNumber) extent.high = strategy == BTLessStrategyNumber ? number - 1 : number;
    if (strategy >= BTEqualStrategyNumber) extent.low = strategy == BTGreaterStrategyNumber ? number + 1 : number;
    return extent;
}

// Returns whether the box now says all that the term does.
bool SealKeys::narrow(Box& box, Node* term) const {
    if (const auto* constant = PG_AS(Const, term)) return !constant->constisnull && DatumGetBool(constant->constvalue);
    const auto* test = PG_AS(NullTest, term);
    const auto* op = PG_AS(OpExpr, term);
    // With a constant that is not NULL, IS NOT DISTINCT FROM holds where "=" does.
    if (is_notclause(term) && IsA(get_notclausearg(term), DistinctExpr))
        op = reinterpret_cast<const OpExpr*>(get_notclausearg(term));
    const Var* var = nullptr;
    if (test != nullptr && test->nulltesttype == IS_NULL) var = key_in(test->arg);
    const bool is_binary = op != nullptr && list_length(op->args) == 2;
    const bool is_flipped = is_binary && key_in(linitial(op->args)) == nullptr;
    if (is_binary) var = key_in(list_nth(op->args, is_flipped ? 1 : 0));
    if (var == nullptr || letters_.at(var->varattno - 1) == free_key) return false;

    const auto found = is_binary ? compared(var->varattno - 1, op, is_flipped) : Extent{Extent::null};
    if (!found) return false;
    Extent& extent = box.extents[var->varattno - 1];
    if (extent.kind == Extent::any) extent = *found;
    if (extent.kind != found->kind || extent.text != found->text) return false;
    extent.low = std::max(extent.low, found->low);
    extent.high = std::min(extent.high, found->high);
    return true;
}

Box SealKeys::box_of(Node* condition) const {
    Box box{std::vector<Extent>(columns_.size())};
    for (Node* term : pg::conjuncts(condition)) box.exact = narrow(box, term) && box.exact;
    return box;
}

Filing SealKeys::file(const Box& box, SealKind kind) const {
    Filing filing{.place = "", .exact = box.exact};
    std::string outline(letters_.size(), free_key);
    std::optional<size_t> bounded;
    for (size_t key = 0; key < letters_.size(); key++) {
        const Extent& extent = box.extents[key];
        if (extent.kind == Extent::any) continue;
        if (extent.kind == Extent::values && is_counted(key) && extent.low != extent.high) {
            if (bounded) filing.exact = false;
            if (!bounded || (is_time(key) && !is_time(*bounded))) bounded = key;
        } else if (filing.place.size() + extent.text.size() > longest_place) {
            filing.exact = false;
        } else {
            outline[key] = letters_[key];
            if (extent.kind == Extent::null) filing.place.append(null_value).push_back(',');
            if (extent.kind == Extent::values)
                append_value(filing.place, is_counted(key) ? std::to_string(extent.low) : extent.text);
        }
    }
    if (bounded) {
        outline[*bounded] = capital(letters_[*bounded]);
        filing.low = box.extents[*bounded].low;
        filing.high = box.extents[*bounded].high;
    }
    filing.place = fmt::format("{}{}:{}", kind_letters.at(static_cast<size_t>(kind)), outline, filing.place);
    return filing;
}

bool SealKeys::fits(std::string_view place) const {
    const std::string_view heading = heading_of(place);
    if (heading.size() != letters_.size() + 1 || heading.size() == place.size()) return false;
    for (size_t key = 0; key < letters_.size(); key++) {
        const char letter = heading[key + 1];
        if (letter != free_key && letter != letters_[key] && (letter != capital(letters_[key]) || !is_counted(key)))
            return false;
    }
    return true;
}

Box SealKeys::box_at(const Filing& filing) const {
    Box box{std::vector<Extent>(letters_.size()), filing.exact};
    std::string_view rest = std::string_view(filing.place).substr(letters_.size() + 2);
    for (size_t key = 0; key < letters_.size(); key++) {
        const char letter = filing.place[key + 1];
        if (letter == free_key) continue;
        Extent& extent = box.extents[key];
        if (letter != letters_[key]) {
            extent = {Extent::values, "", filing.low, filing.high};
        } else if (const auto value = take_value(rest); !value) {
            extent.kind = Extent::null;
        } else if (is_counted(key)) {
            extent.kind = Extent::values;
            extent.low = extent.high = std::strtoll(value->c_str(), nullptr, 10);
        } else {
            extent = {Extent::values, *value};
        }
    }
    return box;
}

std::optional<Filing> SealKeys::find(const std::string& heading, const KeyedRow& row) const {
    Filing found{heading + ':', 0, 0};
    for (size_t key = 0; key < letters_.size(); key++) {
        const char letter = heading[key + 1];
        if (letter == free_key) continue;
        const int at = row.places[key];
        if (at < 0 || (letter != letters_[key] && row.nulls[at])) return std::nullopt;
        if (letter != letters_[key]) {
            found.low = found.high = number_of(key, row.values[at]);
        } else if (row.nulls[at]) {
            found.place.append(null_value).push_back(',');
        } else {
            append_value(found.place, is_counted(key) ? std::to_string(number_of(key, row.values[at]))
                                                      : as_text(letter, row.values[at]));
        }
    }
    return found;
}

std::optional<Datum> SealKeys::only_value(size_t key, const Extent& extent) const {
    if (extent.kind != Extent::values) return std::nullopt;
    if (is_counted(key) && extent.low == extent.high) return from_number(types_[key], extent.low);
    if (letters_[key] == 's') return pg::to_text(extent.text);
    if (letters_[key] != 'u') return std::nullopt;
    return pg::call([&] { return DirectFunctionCall1(uuid_in, CStringGetDatum(extent.text.c_str())); });
}

std::string SealKeys::literal(size_t key, int64 number) const {
    const Oid type = types_.at(key);
    if (letters_[key] == 'i') return number == PG_INT64_MIN || number == PG_INT64_MAX ? "" : std::to_string(number);
    if (!is_time(key) || !(type == DATEOID ? IS_VALID_DATE(number) : IS_VALID_TIMESTAMP(number))) return "";
    return analyze::expression_sql(pg::make_constant(type, from_number(type, number)), name);
}

}  // namespace rollup::catalog
