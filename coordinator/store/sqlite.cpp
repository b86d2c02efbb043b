#include "coordinator/store/sqlite.hpp"

#include <sqlite3.h>

#include "common/base/printable.hpp"
#include "common/protocol/types.hpp"

namespace millrace::store {

void Rows::Reset::operator()(sqlite3_stmt* statement) const {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
}

bool Rows::next() {
    const int status = sqlite3_step(statement_.get());
    database_.check(status);
    return status == SQLITE_ROW;
}

bool Rows::is_null(int column) const { return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL; }

std::int64_t Rows::integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }

std::span<const std::byte> Rows::blob(int column) const {
    const auto* bytes = static_cast<const std::byte*>(sqlite3_column_blob(statement_.get(), column));
    return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

std::string Rows::text(int column) const {
    const auto bytes = blob(column);
    return bytes.empty() ? std::string() : std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

void Rows::bind(std::nullopt_t) { database_.check(sqlite3_bind_null(statement_.get(), ++bound_)); }

void Rows::bind(std::int64_t value) { database_.check(sqlite3_bind_int64(statement_.get(), ++bound_, value)); }

void Rows::bind(const std::string& text) {
    database_.check(
        sqlite3_bind_text64(statement_.get(), ++bound_, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Rows::bind(std::span<const std::byte> blob) {
    const void* const data = blob.empty() ? static_cast<const void*>("") : blob.data();  // Null would bind NULL.
    database_.check(sqlite3_bind_blob64(statement_.get(), ++bound_, data, blob.size(), SQLITE_TRANSIENT));
}

void Database::Close::operator()(sqlite3* handle) const { sqlite3_close(handle); }

void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(const std::optional<std::string>& path) : name_(path ? printable(*path) : "the jobs in memory") {
    sqlite3* handle = nullptr;
    const int status = sqlite3_open_v2(path ? path->c_str() : ":memory:", &handle,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(handle);
    check(status);
    // Someone may be reading it, for a backup.
    check(sqlite3_busy_timeout(handle, 10'000));
}

void Database::script(const std::string& sql) {
    check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::int64_t Database::last_row_id() const { return sqlite3_last_insert_rowid(handle_.get()); }

std::uint64_t Database::changes() const { return sqlite3_changes64(handle_.get()); }

void Database::roll_back() noexcept {
    if (sqlite3_get_autocommit(handle_.get()) == 0) sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

void Database::check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
    if (status == SQLITE_FULL) {
        protocol::refuse(Fault::system, protocol::Reason::disk_full,
                         "cannot write to {}: its disk is full. Free some room, and try again", name_);
    }
    const bool damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
    fail(Fault::system, "cannot use {}: {}{}", name_, sqlite3_errmsg(handle_.get()),
         damaged ? ". Restore it from a backup, or move its folder away to start with no circuits and no jobs" : "");
}

sqlite3_stmt* Database::prepared(const char* sql) {
    auto& statement = statements_[sql];
    if (!statement) {
        sqlite3_stmt* made = nullptr;
        check(sqlite3_prepare_v3(handle_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &made, nullptr));
        statement.reset(made);
    }
    return statement.get();
}

}  // namespace millrace::store
