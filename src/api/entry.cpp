#include "api/entry.h"

#include "catalog/definition.h"
#include "catalog/rights.h"

namespace rollup::api {
namespace {

std::string trimmed(std::string text, const std::string& also_at_end) {
    const std::string spaces = " \t\r\n\f\v";
    text.erase(0, text.find_first_not_of(spaces));
    return text.erase(text.find_last_not_of(spaces + also_at_end) + 1);
}

pg::RowBuffer buffer_of(const std::vector<Value>& row) {
    const pg::RowBuffer buffer(static_cast<int>(row.size()));
    for (size_t i = 0; i < row.size(); i++) buffer.set(static_cast<int>(i), row[i].value_or(0), !row[i]);
    return buffer;
}

}  // namespace

Datum Arguments::value(int position, const char* name) const {
    if (!given(position))
        pg::fail(ERRCODE_NULL_VALUE_NOT_ALLOWED, {fmt::format("the argument \"{}\" must not be NULL", name)});
    return call_->args[position].value;
}

std::string Arguments::word(int position, const char* name) const { return as_word(text(position, name)); }

std::string as_word(const std::string& text) {
    std::string word = trimmed(text, "");
    std::ranges::transform(word, word.begin(), [](unsigned char c) { return pg_ascii_tolower(c); });
    return word;
}

Oid Arguments::rollup() const { return catalog::get_definition(DatumGetObjectId(value(0, "name"))).table; }

Oid Arguments::owned_rollup() const {
    const Oid table = rollup();
    catalog::require_owner(table);
    return table;
}

Oid Arguments::readable_rollup() const {
    const catalog::Definition definition = catalog::get_definition(rollup());
    if (catalog::sight_of(definition) >= catalog::Sight::some_columns) return definition.table;
    pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
             {fmt::format("permission denied for rollup {}", pg::relation_name(definition.table))});
}

std::string Arguments::predicate(int position) const { return trimmed(text(position, "predicate"), ";"); }

Value text_or_null(const std::string& text) { return text.empty() ? std::nullopt : Value(pg::to_text(text)); }

Datum interval_of(std::chrono::microseconds duration) {
    auto* interval = static_cast<Interval*>(pg::call(palloc0, sizeof(Interval)));
    interval->time = duration.count();
    return PointerGetDatum(interval);
}

ResultSet::ResultSet(FunctionCallInfo call, bool of_one_column) {
    pg::call(InitMaterializedSRF, call, bits32{of_one_column ? MAT_SRF_USE_EXPECTED_DESC : 0U});
    const auto* result = reinterpret_cast<ReturnSetInfo*>(call->resultinfo);
    rows_ = {result->setDesc, result->setResult};
}

void ResultSet::add(const std::vector<Value>& row) const {
    const pg::RowBuffer buffer = buffer_of(row);
    rows_.add(buffer.values, buffer.nulls);
}

void ResultSet::add_all(const pg::Rows& rows) const {
    rows.each([&](TupleTableSlot* row) { rows_.add(row->tts_values, row->tts_isnull); });
}

Datum result_row(FunctionCallInfo call, const std::vector<Value>& row) {
    const pg::RowBuffer buffer = buffer_of(row);
    return pg::call([&] {
        TupleDesc descriptor = nullptr;
        get_call_result_type(call, nullptr, &descriptor);
        return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(descriptor), buffer.values, buffer.nulls));
    });
}

void require_writable(const char* function) {
    pg::call(PreventCommandDuringRecovery, function);
    pg::call(PreventCommandIfReadOnly, function);
}

}  // namespace rollup::api
