#pragma once

#include <map>

#include "coordinator/store/database.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace millrace::store {

class SqliteDatabase final : public Database {
public:
    /// Creates the file if there is none. Without a path, the database is in memory.
    explicit SqliteDatabase(const std::optional<std::string>& path);

    void script(const std::string& sql) override;
    [[nodiscard]] const std::string& name() const override { return name_; }

    /// Undoes the open transaction, unless an error already has.
    void roll_back() noexcept;
    /// How many rows its statements have changed since it was opened.
    [[nodiscard]] std::int64_t total_changes() const;
    /// Moves the write-ahead log into the database, and empties the log. Returns false at once if a reader or the disk
    /// prevents that.
    bool checkpoint() noexcept;

private:
    class Run;
    struct Close {
        void operator()(sqlite3* handle) const;
        void operator()(sqlite3_stmt* statement) const;
    };

    Rows execute(const char* sql, std::span<const Value> values) override;
    /// Throws unless the status is a success.
    void check(int status) const;

    std::string name_;
    std::unique_ptr<sqlite3, Close> handle_;
    std::map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace millrace::store
