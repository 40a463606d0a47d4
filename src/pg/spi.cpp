#include "pg/spi.h"

#include "pg/catalog.h"

namespace rollup::pg {
namespace {

TextRows connected(const std::function<int()>& run) {
    call([] { SPI_connect(); });
    if (const int status = run(); status < 0) throw std::runtime_error(SPI_result_code_string(status));
    TextRows rows;
    for (uint64 i = 0; SPI_tuptable != nullptr && i < SPI_tuptable->numvals; i++) {
        auto& row = rows.emplace_back();
        for (int column = 1; column <= SPI_tuptable->tupdesc->natts; column++) {
            const char* value = call(SPI_getvalue, SPI_tuptable->vals[i], SPI_tuptable->tupdesc, column);
            row.push_back(value != nullptr ? Text(value) : std::nullopt);
        }
    }
    call([] { SPI_finish(); });
    return rows;
}

}  // namespace

TextRows execute(const std::string& sql) {
    return connected([&] { return call(SPI_execute, sql.c_str(), false, 0L); });
}

TextRows execute_prepared(const char* sql, const std::vector<Text>& parameters) {
    static auto& plans = *new std::map<const char*, SPIPlanPtr>;
    return connected([&] {
        SPIPlanPtr& plan = plans[sql];
        if (plan == nullptr) {
            std::vector<Oid> types(parameters.size(), TEXTOID);
            SPIPlanPtr prepared =
                call(SPI_prepare_cursor, sql, static_cast<int>(types.size()), types.data(), CURSOR_OPT_GENERIC_PLAN);
            call(SPI_keepplan, prepared);
            plan = prepared;
        }
        std::vector<Datum> values;
        std::string nulls;
        for (const Text& parameter : parameters) {
            values.push_back(parameter ? to_text(*parameter) : 0);
            nulls += parameter ? ' ' : 'n';
        }
        return call(SPI_execute_plan, plan, values.data(), nulls.c_str(), false, 0L);
    });
}

}  // namespace rollup::pg
