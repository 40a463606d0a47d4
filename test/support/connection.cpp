#include "support/connection.h"

#include <utility>

#include <libpq-fe.h>

namespace rollup::test {
namespace {

using ResultHandle = std::unique_ptr<PGresult, void (*)(PGresult*)>;

constexpr const char* connection_failure = "08006";

Result read_result(const PGresult* source) {
    Result result;
    for (int column = 0; column < PQnfields(source); ++column) {
        result.columns.push_back({PQfname(source, column), PQftype(source, column)});
    }
    for (int index = 0; index < PQntuples(source); ++index) {
        Row& row = result.rows.emplace_back();
        for (int column = 0; column < PQnfields(source); ++column) {
            row.push_back(PQgetisnull(source, index, column) ? Cell() : Cell(PQgetvalue(source, index, column)));
        }
    }
    return result;
}

void keep_notice(void* notices, const char* message) {
    static_cast<std::vector<std::string>*>(notices)->emplace_back(message);
}

}  // namespace

Connection::Connection(const std::string& conninfo)
    : notices_(std::make_unique<std::vector<std::string>>()), connection_(PQconnectdb(conninfo.c_str()), PQfinish) {
    if (PQstatus(connection_.get()) != CONNECTION_OK) throw_connection_error();
    PQsetNoticeProcessor(connection_.get(), keep_notice, notices_.get());
}

Result Connection::exec(const std::string& sql) {
    send(sql);
    return finish();
}

std::string Connection::value(const std::string& sql) {
    std::string text;
    const char* row_separator = "";
    for (const Row& row : exec(sql).rows) {
        text += std::exchange(row_separator, "\n");
        const char* cell_separator = "";
        for (const Cell& cell : row) text += std::exchange(cell_separator, "|") + cell.value_or("");
    }
    return text;
}

long long Connection::number(const std::string& sql) {
    const std::string text = value(sql);
    if (text.empty()) throw std::runtime_error("no number from: " + sql);
    return std::stoll(text);
}

std::optional<SqlError> Connection::error_of(const std::string& sql) {
    try {
        exec(sql);
        return std::nullopt;
    } catch (const SqlError& error) {
        return error;
    }
}

void Connection::copy_in(const std::string& sql, const std::string& data) {
    send(sql);
    const ResultHandle start(PQgetResult(connection_.get()), PQclear);
    if (PQresultStatus(start.get()) != PGRES_COPY_IN) {
        const char* sqlstate = PQresultErrorField(start.get(), PG_DIAG_SQLSTATE);
        finish();
        throw SqlError(PQresultErrorMessage(start.get()), sqlstate ? sqlstate : connection_failure);
    }
    // A failure of either call shows in the statement's result.
    PQputCopyData(connection_.get(), data.data(), static_cast<int>(data.size()));
    PQputCopyEnd(connection_.get(), nullptr);
    finish();
}

void Connection::send(const std::string& sql) {
    if (!PQsendQuery(connection_.get(), sql.c_str())) throw_connection_error();
}

bool Connection::busy() { return PQconsumeInput(connection_.get()) && PQisBusy(connection_.get()); }

Result Connection::finish() {
    Result last;
    std::string message;
    std::string sqlstate;
    while (const ResultHandle result{PQgetResult(connection_.get()), PQclear}) {
        if (PQresultStatus(result.get()) != PGRES_FATAL_ERROR) {
            last = read_result(result.get());
        } else if (sqlstate.empty()) {
            const char* code = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
            sqlstate = code ? code : connection_failure;
            message = PQresultErrorMessage(result.get());
        }
    }
    if (!sqlstate.empty()) throw SqlError(message, sqlstate);
    return last;
}

std::vector<std::string> Connection::take_notices() { return std::exchange(*notices_, {}); }

bool Connection::offers(const std::string& extension) {
    return number("SELECT count(*) FROM pg_available_extensions WHERE name = " + quote_literal(extension)) > 0;
}

bool Connection::in_transaction() const { return PQtransactionStatus(connection_.get()) != PQTRANS_IDLE; }

int Connection::backend_pid() const { return PQbackendPID(connection_.get()); }

void Connection::throw_connection_error() const {
    throw SqlError(PQerrorMessage(connection_.get()), connection_failure);
}

std::string quote_literal(const std::string& text) {
    std::string quoted = "'";
    for (const char c : text) quoted.append(c == '\'' ? 2 : 1, c);
    return quoted + "'";
}

std::string to_string(const Row& row) {
    constexpr size_t longest_shown = 80;
    std::string text = "(";
    const char* separator = "";
    for (const Cell& cell : row) {
        text += std::exchange(separator, ", ");
        text += cell ? quote_literal(cell->substr(0, longest_shown)) : "NULL";
        if (cell && cell->size() > longest_shown) text += "...";
    }
    return text + ")";
}

}  // namespace rollup::test
