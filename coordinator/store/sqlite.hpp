#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

struct sqlite3;
struct sqlite3_stmt;

/// SQLite's handles as objects. Every failure is an `Error` that names the file.
namespace millrace::store {

class Database;

/// One run of a statement. Dropping it makes the statement ready for the next.
class Rows {
public:
    Rows(Database& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}

    /// False once there are no more.
    bool next();

    [[nodiscard]] bool is_null(int column) const;
    [[nodiscard]] std::int64_t integer(int column) const;
    [[nodiscard]] std::span<const std::byte> blob(int column) const;
    [[nodiscard]] std::string text(int column) const;

private:
    friend class Database;
    struct Reset {
        void operator()(sqlite3_stmt* statement) const;
    };

    void bind(std::nullopt_t);
    void bind(std::int64_t value);
    void bind(const std::string& text);
    void bind(std::span<const std::byte> blob);
    template <class T>
    void bind(const std::optional<T>& value) {
        value ? bind(*value) : bind(std::nullopt);
    }
    template <class T>
    requires std::is_enum_v<T>
    void bind(T value) { bind(static_cast<std::int64_t>(value)); }

    Database& database_;
    std::unique_ptr<sqlite3_stmt, Reset> statement_;
    int bound_ = 0;
};

/// For one thread at a time.
class Database {
public:
    /// Creates the file if there is none. Without a path, the database is in memory.
    explicit Database(const std::optional<std::string>& path);

    /// Any number of statements, with no values and no results.
    void script(const std::string& sql);

    /// `sql` must be a literal: its statement is prepared once, and known by its address.
    template <class... Values>
    Rows query(const char* sql, const Values&... values) {
        Rows rows(*this, prepared(sql));
        (rows.bind(values), ...);
        return rows;
    }

    /// Returns the number of rows that it changed.
    template <class... Values>
    std::uint64_t run(const char* sql, const Values&... values) {
        query(sql, values...).next();
        return changes();
    }

    [[nodiscard]] std::int64_t last_row_id() const;
    /// Undoes the open transaction, unless an error already has.
    void roll_back() noexcept;
    [[nodiscard]] const std::string& name() const { return name_; }

    /// Throws unless the status is a success.
    void check(int status) const;

private:
    struct Close {
        void operator()(sqlite3* handle) const;
        void operator()(sqlite3_stmt* statement) const;
    };

    sqlite3_stmt* prepared(const char* sql);
    [[nodiscard]] std::uint64_t changes() const;

    std::string name_;
    std::unique_ptr<sqlite3, Close> handle_;
    std::map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace millrace::store
