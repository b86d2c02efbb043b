#include "coordinator/store/sqlite/sqlite_database.hpp"

#include <sqlite3.h>

#include "common/base/printable.hpp"
#include "common/protocol/types.hpp"

namespace millrace::store {
namespace {

/// A backup may be reading the database.
constexpr int busy_timeout_ms = 10'000;

int bind(sqlite3_stmt* statement, int index, const Value& value) {
    if (value.is_null) return sqlite3_bind_null(statement, index);
    if (value.type == Value::Type::integer) return sqlite3_bind_int64(statement, index, value.integer);
    // A null pointer would bind NULL.
    const char* const data = value.bytes.empty() ? "" : reinterpret_cast<const char*>(value.bytes.data());
    return value.type == Value::Type::blob
               ? sqlite3_bind_blob64(statement, index, data, value.bytes.size(), SQLITE_TRANSIENT)
               : sqlite3_bind_text64(statement, index, data, value.bytes.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

}  // namespace

class SqliteDatabase::Run final : public Cursor {
public:
    Run(const SqliteDatabase& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run() override {
        sqlite3_reset(statement_);
        sqlite3_clear_bindings(statement_);
    }

    bool next() override {
        const int status = sqlite3_step(statement_);
        database_.check(status);
        return status == SQLITE_ROW;
    }

    [[nodiscard]] std::uint64_t changes() const override { return sqlite3_changes64(database_.handle_.get()); }
    [[nodiscard]] bool is_null(int column) const override {
        return sqlite3_column_type(statement_, column) == SQLITE_NULL;
    }
    [[nodiscard]] std::int64_t integer(int column) const override { return sqlite3_column_int64(statement_, column); }

    [[nodiscard]] std::span<const std::byte> blob(int column) const override {
        const auto* bytes = static_cast<const std::byte*>(sqlite3_column_blob(statement_, column));
        return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
    }

private:
    const SqliteDatabase& database_;
    sqlite3_stmt* statement_;
};

void SqliteDatabase::Close::operator()(sqlite3* handle) const { sqlite3_close(handle); }

void SqliteDatabase::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

SqliteDatabase::SqliteDatabase(const std::optional<std::string>& path)
    : name_(path ? printable(*path) : "the jobs in memory") {
    sqlite3* handle = nullptr;
    const int status = sqlite3_open_v2(path ? path->c_str() : ":memory:", &handle,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(handle);
    check(status);
    check(sqlite3_busy_timeout(handle, busy_timeout_ms));
}

void SqliteDatabase::script(const std::string& sql) {
    check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void SqliteDatabase::roll_back() noexcept {
    if (sqlite3_get_autocommit(handle_.get()) == 0) sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

std::int64_t SqliteDatabase::total_changes() const { return sqlite3_total_changes64(handle_.get()); }

bool SqliteDatabase::checkpoint() noexcept {
    sqlite3_busy_timeout(handle_.get(), 0);
    const int status = sqlite3_wal_checkpoint_v2(handle_.get(), nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
    sqlite3_busy_timeout(handle_.get(), busy_timeout_ms);
    return status == SQLITE_OK;
}

void SqliteDatabase::check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
    if (status == SQLITE_FULL) {
        protocol::refuse(Fault::system, protocol::Reason::disk_full,
                         "cannot write to {}: its disk is full. Free some room, and try again", name_);
    }
    const bool damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
    fail(Fault::system, "cannot use {}: {}{}", name_, sqlite3_errmsg(handle_.get()),
         damaged ? ". Restore it from a backup, or move its folder away to start with no circuits and no jobs" : "");
}

Rows SqliteDatabase::execute(const char* sql, std::span<const Value> values) {
    auto& statement = statements_[sql];
    if (!statement) {
        sqlite3_stmt* made = nullptr;
        check(sqlite3_prepare_v3(handle_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &made, nullptr));
        statement.reset(made);
    }
    Rows rows = std::make_unique<Run>(*this, statement.get());
    int index = 0;
    for (const Value& value : values) check(bind(statement.get(), ++index, value));
    return rows;
}

}  // namespace millrace::store
