#include "refresh/bad_rows.h"

#include "engine/writer.h"

namespace rollup::refresh {

bool may_come_from_a_row(const pg::Error& error) {
    constexpr std::array others{ERRCODE_CONNECTION_EXCEPTION,
                                ERRCODE_INVALID_TRANSACTION_STATE,
                                ERRCODE_INVALID_CATALOG_NAME,
                                ERRCODE_INVALID_SCHEMA_NAME,
                                ERRCODE_TRANSACTION_ROLLBACK,
                                ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION,
                                ERRCODE_INSUFFICIENT_RESOURCES,
                                ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                                ERRCODE_OPERATOR_INTERVENTION,
                                ERRCODE_SYSTEM_ERROR,
                                ERRCODE_FDW_ERROR};
    return !core::holds(others, ERRCODE_TO_CATEGORY(error.sqlstate())) && error.sqlstate() != ERRCODE_DATA_CORRUPTED &&
           error.sqlstate() != ERRCODE_INDEX_CORRUPTED && error.data()->table_name == nullptr &&
           dynamic_cast<const engine::TriggerError*>(&error) == nullptr;
}

void naming_culprits(const catalog::Definition& rollup, const std::function<void()>& step) {
    // After an error the catalogs cannot be read.
    const std::string call = fmt::format("rollup.culprits({})", pg::quote_text(pg::relation_sql(rollup.table)));
    const bool is_new = TransactionIdIsCurrentTransactionId(pg::relation_facts(rollup.query).value().written_by);
    try {
        step();
    } catch (const pg::Error& error) {
        if (!may_come_from_a_row(error)) throw;
        char*& hint = error.data()->hint;
        const std::string advice =
            fmt::format("{}{}{}{} lists the source rows that raise it.", hint ? hint : "", hint ? " " : "",
                        is_new ? "Give populate => false, and then " : "", call);
        hint = pg::call(MemoryContextStrdup, TopTransactionContext, advice.c_str());
        throw;
    }
}

}  // namespace rollup::refresh
