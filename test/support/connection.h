#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

struct pg_conn;

namespace rollup::test {

using Cell = std::optional<std::string>;
using Row = std::vector<Cell>;

struct Column {
    std::string name;
    unsigned type = 0;
    bool operator==(const Column&) const = default;
};

struct Result {
    std::vector<Column> columns;
    std::vector<Row> rows;
};

/// An error from the server. A lost connection has the SQLSTATE 08006.
class SqlError : public std::runtime_error {
public:
    SqlError(const std::string& message, std::string sqlstate)
        : std::runtime_error(message), sqlstate_(std::move(sqlstate)) {}
    const std::string& sqlstate() const { return sqlstate_; }

private:
    std::string sqlstate_;
};

/// One session. Every call takes one or more statements, gives the last one's result and throws SqlError.
class Connection {
public:
    explicit Connection(const std::string& conninfo);

    Result exec(const std::string& sql);
    /// The result as `psql -At` prints it: "a|b\nc|d", with NULL as nothing.
    std::string value(const std::string& sql);
    long long number(const std::string& sql);
    /// The error that the statement raises, if it does.
    std::optional<SqlError> error_of(const std::string& sql);
    /// Runs a COPY FROM STDIN with the given data.
    void copy_in(const std::string& sql, const std::string& data);

    /// Starts a statement without waiting for it. `finish` waits.
    void send(const std::string& sql);
    bool busy();
    Result finish();

    /// The notices and warnings since the last call, with their details and hints.
    std::vector<std::string> take_notices();
    /// Whether the server could create the extension.
    bool offers(const std::string& extension);
    bool in_transaction() const;
    int backend_pid() const;

private:
    [[noreturn]] void throw_connection_error() const;

    // On the heap, since libpq holds its address while the Connection may move.
    std::unique_ptr<std::vector<std::string>> notices_;
    std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

/// An SQL string constant.
std::string quote_literal(const std::string& text);
std::string to_string(const Row& row);

}  // namespace rollup::test
