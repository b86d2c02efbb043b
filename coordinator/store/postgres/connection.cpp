#include "coordinator/store/postgres/connection.hpp"

#include <endian.h>
#include <poll.h>

#include <algorithm>
#include <cctype>
#include <cstring>

#include "common/base/printable.hpp"
#include "common/protocol/types.hpp"
#include "coordinator/store/postgres/libpq.hpp"

namespace millrace::store::postgres {
namespace {

using protocol::Reason;

const Libpq& pq() { return Libpq::get(); }

/// Numbers the parameters as PostgreSQL does, and drops SQLite's hint of an index.
std::string in_dialect(std::string_view sql) {
    constexpr std::string_view hint = "INDEXED BY ";
    std::string result;
    for (unsigned parameters = 0; !sql.empty(); sql.remove_prefix(1)) {
        if (sql.starts_with(hint)) sql.remove_prefix(sql.find(' ', hint.size()));
        result += sql[0] == '?' ? '$' : sql[0];
        if (sql[0] == '?' && (sql.size() == 1 || std::isdigit(sql[1]) == 0)) result += std::to_string(++parameters);
    }
    return result;
}

/// Whether an SQLSTATE tells of a lost connection, a deadlock or lock timeout, a shutdown, too many clients, or a
/// standby.
bool may_pass(std::string_view state) {
    constexpr std::array<std::string_view, 7> prefixes{"08", "40", "55P03", "57", "53300", "25006", "25P03"};
    return state.empty() ||
           std::any_of(prefixes.begin(), prefixes.end(), [&](auto prefix) { return state.starts_with(prefix); });
}

}  // namespace

class Connection::Result final : public Cursor {
public:
    explicit Result(std::unique_ptr<pg_result, Close> result) : result_(std::move(result)) {}

    bool next() override { return ++row_ < pq().ntuples(result_.get()); }
    [[nodiscard]] std::uint64_t changes() const override {
        return std::strtoull(pq().cmdTuples(result_.get()), nullptr, 10);
    }
    [[nodiscard]] bool is_null(int column) const override { return pq().getisnull(result_.get(), row_, column) != 0; }

    /// Any narrower type is taken as unsigned.
    [[nodiscard]] std::int64_t integer(int column) const override {
        std::uint64_t value = 0;
        for (const std::byte byte : blob(column)) value = value << 8 | std::to_integer<std::uint64_t>(byte);
        return static_cast<std::int64_t>(value);
    }

    [[nodiscard]] std::span<const std::byte> blob(int column) const override {
        return {reinterpret_cast<const std::byte*>(pq().getvalue(result_.get(), row_, column)),
                static_cast<std::size_t>(pq().getlength(result_.get(), row_, column))};
    }

private:
    std::unique_ptr<pg_result, Close> result_;
    int row_ = -1;
};

void Connection::Close::operator()(pg_conn* handle) const { pq().finish(handle); }

void Connection::Close::operator()(pg_result* result) const { pq().clear(result); }

Connection::Connection(const std::string& url, std::chrono::seconds silence) : url_(printable(url)), silence_(silence) {
    // The URL overrides the settings before it.
    const char* const keys[] = {
        "fallback_application_name", "connect_timeout",      "tcp_user_timeout", "keepalives_idle",
        "keepalives_interval",       "target_session_attrs", "dbname",           nullptr};
    const char* const values[] = {"millrace", "5", "10000", "5", "2", "read-write", url.c_str(), nullptr};
    handle_.reset(pq().connectdbParams(keys, values, 1));
    if (pq().status(handle_.get()) != CONNECTION_OK || pq().setnonblocking(handle_.get(), 1) != 0)
        fail_as_away(pq().errorMessage(handle_.get()));
    pq().setNoticeProcessor(
        handle_.get(), [](void*, const char*) {}, nullptr);
    // A host that is cut off must not keep its locks. Every query has an index, and a queue's statistics are always
    // stale.
    script(
        "SET search_path = millrace; SET default_transaction_isolation = 'read committed';"
        "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_user_timeout = 10000; SET lock_timeout "
        "= '12s';"
        "SET idle_in_transaction_session_timeout = '10s'; SET enable_seqscan = off; SET enable_bitmapscan = off;"
        "SET enable_hashjoin = off; SET enable_mergejoin = off; SET jit = off; SET plan_cache_mode = "
        "force_generic_plan;"
        "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'");
}

int Connection::socket() const { return pq().socket(handle_.get()); }

void Connection::script(const std::string& sql) { await_result(pq().sendQuery(handle_.get(), sql.c_str())); }

Rows Connection::execute(const char* sql, std::span<const Value> values) {
    constexpr Oid inferred = 0, bytea = 17, bigint = 20;
    const int count = static_cast<int>(values.size());
    std::vector<Oid> types(count);
    std::vector<std::uint64_t> numbers(count);
    std::vector<const char*> data(count);
    std::vector<int> lengths(count), is_binary(count);
    for (int index = 0; index < count; ++index) {
        const Value& value = values[index];
        const bool is_number = value.type == Value::Type::integer;
        numbers[index] = htobe64(value.integer);
        const auto bytes = is_number ? std::as_bytes(std::span(&numbers[index], 1)) : value.bytes;
        is_binary[index] = value.type != Value::Type::literal ? 1 : 0;
        types[index] = is_number ? bigint : is_binary[index] != 0 ? bytea : inferred;
        data[index] = value.is_null ? nullptr : bytes.empty() ? "" : reinterpret_cast<const char*>(bytes.data());
        lengths[index] = static_cast<int>(bytes.size());
    }
    if (!statements_.contains(sql)) {
        const std::string name = "s" + std::to_string(statements_.size());
        await_result(pq().sendPrepare(handle_.get(), name.c_str(), in_dialect(sql).c_str(), count, types.data()));
        statements_[sql] = name;
    }
    return std::make_unique<Result>(await_result(pq().sendQueryPrepared(
        handle_.get(), statements_[sql].c_str(), count, data.data(), lengths.data(), is_binary.data(), 1)));
}

std::unique_ptr<pg_result, Connection::Close> Connection::await_result(int sent) {
    if (sent == 0) fail_as_away(pq().errorMessage(handle_.get()));
    for (int unsent = 0; (unsent = pq().flush(handle_.get())) != 0; await_socket(POLLIN | POLLOUT)) {
        if (unsent < 0) fail_as_away(pq().errorMessage(handle_.get()));
    }
    for (std::unique_ptr<pg_result, Close> last;;) {
        while (pq().isBusy(handle_.get()) != 0) await_socket(POLLIN);
        std::unique_ptr<pg_result, Close> result(pq().getResult(handle_.get()));
        if (!result) return last;
        last = std::move(result);
        if (const auto status = pq().resultStatus(last.get()); status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
            continue;

        // Only the primary message: the details may quote a row.
        const char* const field = pq().resultErrorField(last.get(), PG_DIAG_SQLSTATE);
        const char* const message = pq().resultErrorField(last.get(), PG_DIAG_MESSAGE_PRIMARY);
        const std::string_view state = field != nullptr ? field : "";
        const std::string cause = message != nullptr ? message : pq().errorMessage(handle_.get());
        if (may_pass(state)) fail_as_away(cause);
        protocol::refuse(Fault::system, state == "53100" ? Reason::disk_full : Reason::other, "cannot use {}: {}",
                         name_, printable(cause));
    }
}

void Connection::await_socket(short events) {
    pollfd entry{socket(), events, 0};
    if (::poll(&entry, 1, static_cast<int>(std::chrono::milliseconds(silence_).count())) == 0)
        fail_as_away(fmt::format("it has not answered for {} s", silence_.count()));
    if (pq().consumeInput(handle_.get()) == 0) fail_as_away(pq().errorMessage(handle_.get()));
}

std::vector<std::string> Connection::take_notifications() {
    if (pq().consumeInput(handle_.get()) == 0) fail_as_away(pq().errorMessage(handle_.get()));
    std::vector<std::string> payloads;
    while (PGnotify* notification = pq().notifies(handle_.get())) {
        payloads.emplace_back(notification->extra);
        pq().freemem(notification);
    }
    return payloads;
}

void Connection::fail_as_away(std::string cause) const {
    cause.resize(std::min(cause.size(), cause.find('\n')));
    protocol::refuse(Fault::system, Reason::store_away, "cannot reach the store {}: {}", url_, printable(cause));
}

}  // namespace millrace::store::postgres
