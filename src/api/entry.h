// What the functions that SQL calls have in common.
#pragma once

#include "pg/catalog.h"
#include "pg/function.h"
#include "pg/rows.h"

namespace rollup::api {

class Arguments {
public:
    explicit Arguments(FunctionCallInfo call) : call_(call) {}

    [[nodiscard]] bool given(int position) const { return !call_->args[position].isnull; }

    // These refuse NULL, and name the argument.
    [[nodiscard]] Datum value(int position, const char* name) const;
    [[nodiscard]] std::string text(int position, const char* name) const {
        return pg::to_string(value(position, name));
    }
    [[nodiscard]] bool flag(int position, const char* name) const { return DatumGetBool(value(position, name)); }

    // In lower case, without the spaces around it.
    [[nodiscard]] std::string word(int position, const char* name) const;

    // The first argument, which must be a rollup, and for owned_rollup() the user's.
    [[nodiscard]] Oid rollup() const;
    [[nodiscard]] Oid owned_rollup() const;
    [[nodiscard]] Oid readable_rollup() const;

    // Without the spaces around it, or a final semicolon.
    [[nodiscard]] std::string predicate(int position) const;

private:
    FunctionCallInfo call_;
};

// As Arguments::word() gives it.
std::string as_word(const std::string& text);

using Value = std::optional<Datum>;

Value text_or_null(const std::string& text);
Datum interval_of(std::chrono::microseconds duration);

// The rows of a function that returns a set.
class ResultSet {
public:
    explicit ResultSet(FunctionCallInfo call, bool of_one_column = false);
    [[nodiscard]] const pg::Rows& rows() const { return rows_; }
    void add(const std::vector<Value>& row) const;
    void add_all(const pg::Rows& rows) const;

private:
    pg::Rows rows_;
};

Datum result_row(FunctionCallInfo call, const std::vector<Value>& row);

void require_writable(const char* function);

}  // namespace rollup::api
