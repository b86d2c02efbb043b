#include "coordinator/store/postgres/connection.hpp"

#include <endian.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <cstring>
#include <numeric>

#include "common/base/printable.hpp"
#include "coordinator/store/postgres/libpq.hpp"
#include "coordinator/store/postgres/route.hpp"

namespace millrace::store::postgres {
namespace {

using protocol::Reason;

/// A host that is cut off or frozen must not keep its locks.
constexpr std::chrono::seconds idle_limit(10);
/// The slowest link allowed for: 128 kbit/s.
constexpr std::size_t slowest_link_bytes_per_s = 16 << 10;

/// What to do if libpq's reason for not connecting has the symptom. The first that matches counts.
struct Remedy {
    std::string_view symptom, advice;
    bool is_about_tls = false;
};

constexpr std::string_view name_the_authority =
    "Add sslrootcert=PATH to the URL, for the certificate of the authority that signed the server's";
constexpr std::string_view name_the_server =
    "Give the URL a host name that the server's certificate has, and any address as hostaddr=ADDRESS";
constexpr std::string_view correct_the_password =
    "Check the file that passfile=PATH names in the URL. It must be the cluster's user's, with mode 0600";
constexpr std::array<Remedy, 9> remedies{{
    {"root certificate file", name_the_authority, true},
    {"certificate verify failed", name_the_authority, true},
    {"does not match host name", name_the_server, true},
    {"host name must be specified", name_the_server, true},
    {"server does not support SSL", "Give the server a certificate, and set ssl = on", true},
    {"authentication failed", correct_the_password},
    {"no password supplied", correct_the_password},
    {"pg_hba.conf", "Admit this host in the server's pg_hba.conf"},
    {"does not exist", "Make the role and the database, or correct the URL"},
}};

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
    const bool verifies_by_default = route_of(url).verifies_by_default;
    // The URL overrides the settings before it, and an empty one is ignored.
    const char* const keys[] = {"fallback_application_name",
                                "connect_timeout",
                                "tcp_user_timeout",
                                "keepalives_idle",
                                "keepalives_interval",
                                "target_session_attrs",
                                "sslmode",
                                "dbname",
                                nullptr};
    const char* const values[] = {
        "millrace",  "5",    "10000", "5", "2", "read-write", verifies_by_default ? "verify-full" : "",
        url.c_str(), nullptr};
    handle_.reset(pq().connectdbParams(keys, values, 1));
    if (pq().status(handle_.get()) != CONNECTION_OK || pq().setnonblocking(handle_.get(), 1) != 0)
        fail_to_connect(verifies_by_default);
    pq().setNoticeProcessor(
        handle_.get(), [](void*, const char*) {}, nullptr);
    // Every query has an index, and a queue's statistics are always stale.
    script(fmt::format(
        "SET search_path = millrace; SET default_transaction_isolation = 'read committed';"
        "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_user_timeout = 10000;"
        "SET lock_timeout = '12s'; SET idle_in_transaction_session_timeout = '{}s';"
        "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;"
        "SET jit = off; SET plan_cache_mode = force_generic_plan;"
        "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'",
        idle_limit.count()));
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
    const auto send = [&] {
        return pq().sendQueryPrepared(handle_.get(), statements_[sql].c_str(), count, data.data(), lengths.data(),
                                      is_binary.data(), 1);
    };
    const std::size_t bytes = std::accumulate(lengths.begin(), lengths.end(), std::size_t{0});
    return std::make_unique<Result>(bytes <= small_message_bytes ? await_result(send()) : send_slowly(bytes, send));
}

std::unique_ptr<pg_result, Connection::Close> Connection::send_slowly(std::size_t bytes,
                                                                      const std::function<int()>& send) {
    // The server counts as idle, and is silent, until the last byte has arrived.
    const std::chrono::seconds allowance(bytes / slowest_link_bytes_per_s);
    const auto limit_idling = [this](std::chrono::seconds limit) {
        if (pq().transactionStatus(handle_.get()) == PQTRANS_INTRANS)
            script(fmt::format("SET LOCAL idle_in_transaction_session_timeout = '{}s'", limit.count()));
    };
    // TCP's limit is on a lack of progress, but a proxy before a slow link shuts its window for long spells. A Unix
    // socket has no such limit.
    unsigned usual_ms = 0;
    socklen_t size = sizeof(usual_ms);
    ::getsockopt(socket(), IPPROTO_TCP, TCP_USER_TIMEOUT, &usual_ms, &size);
    const auto limit_stalling = [&](unsigned limit_ms) {
        if (usual_ms != 0) ::setsockopt(socket(), IPPROTO_TCP, TCP_USER_TIMEOUT, &limit_ms, sizeof(limit_ms));
    };

    limit_idling(idle_limit + allowance);
    limit_stalling(std::max<unsigned>(usual_ms, std::chrono::milliseconds(silence_).count()));
    auto result = await_result(send(), allowance);
    limit_stalling(usual_ms);
    limit_idling(idle_limit);
    return result;
}

std::unique_ptr<pg_result, Connection::Close> Connection::await_result(int sent, std::chrono::seconds allowance) {
    if (sent == 0) fail_as_away(pq().errorMessage(handle_.get()));
    await_socket(POLLIN | POLLOUT, silence_ + allowance, [this] {
        const int unsent = pq().flush(handle_.get());
        if (unsent < 0) fail_as_away(pq().errorMessage(handle_.get()));
        return unsent == 0;
    });
    for (std::unique_ptr<pg_result, Close> last;;) {
        await_socket(POLLIN, silence_ + allowance, [this] { return pq().isBusy(handle_.get()) == 0; });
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

void Connection::await_socket(short events, std::chrono::seconds silence, const std::function<bool()>& is_done) {
    // It reads every second whatever the socket shows, since GSSAPI too keeps input back, and cannot be asked.
    for (std::chrono::seconds quiet{}; !is_done(); read_input()) {
        if (quiet >= silence) fail_as_away(fmt::format("it has not answered for {} s", silence.count()));
        pollfd entry{socket(), events, 0};
        const bool is_ready = pq().has_pending_input(handle_.get()) || ::poll(&entry, 1, 1000) != 0;
        quiet = is_ready ? std::chrono::seconds(0) : quiet + std::chrono::seconds(1);
    }
}

void Connection::read_input() {
    do {
        if (pq().consumeInput(handle_.get()) == 0) fail_as_away(pq().errorMessage(handle_.get()));
    } while (pq().has_pending_input(handle_.get()));
}

std::vector<std::string> Connection::take_notifications() {
    read_input();
    std::vector<std::string> payloads;
    while (PGnotify* notification = pq().notifies(handle_.get())) {
        payloads.emplace_back(notification->extra);
        pq().freemem(notification);
    }
    return payloads;
}

std::string Connection::absence(std::string_view cause) const {
    // libpq gives a line to each server that it tried, and indents the lines that go on from one.
    std::string line(cause.substr(0, cause.find_last_not_of(".\n") + 1));
    boost::replace_all(line, "\n\t", ". ");
    boost::replace_all(line, "\n", "; ");
    return fmt::format("cannot reach the store {}: {}", url_, printable(line));
}

void Connection::fail_to_connect(bool verifies_by_default) const {
    const std::string_view cause = pq().errorMessage(handle_.get());
    for (const Remedy& remedy : remedies) {
        if (cause.find(remedy.symptom) == std::string_view::npos) continue;
        std::string message = fmt::format("{}. {}", absence(cause), remedy.advice);
        if (remedy.is_about_tls && verifies_by_default)
            message += ". A server on another host must pass sslmode=verify-full, unless the URL gives another sslmode";
        throw protocol::Refusal(Fault::system, Reason::cannot_start, message);
    }
    fail_as_away(cause);
}

void Connection::fail_as_away(std::string_view cause) const {
    throw protocol::Refusal(Fault::system, Reason::store_away, absence(cause));
}

}  // namespace millrace::store::postgres
