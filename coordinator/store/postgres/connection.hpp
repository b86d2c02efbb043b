#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <vector>

#include "common/protocol/types.hpp"
#include "coordinator/store/database.hpp"

struct pg_conn;
struct pg_result;

namespace millrace::store::postgres {

/// Any network link carries a message of this size well within the usual time limits.
inline constexpr std::size_t small_message_bytes = 64 << 10;

/// For a transaction that locks no rows and may get large replies. The server counts as idle as soon as a reply is in
/// its socket's buffer, however long that takes to drain.
inline constexpr const char* allow_slow_replies_sql =
    "SET LOCAL idle_in_transaction_session_timeout = '10min'; SET LOCAL tcp_user_timeout = '1min'";

/// Texts travel as bytea, since users' names need not be in any encoding. A failure that reconnecting might cure is a
/// `Reason::store_away`. After any failure, drop the connection.
class Connection final : public Database {
public:
    /// A server that says nothing for `silence` counts as gone. A large statement also gets the time that it takes
    /// to cross a slow link.
    Connection(const std::string& url, std::chrono::seconds silence);

    void script(const std::string& sql) override;
    [[nodiscard]] const std::string& name() const override { return name_; }

    [[nodiscard]] int socket() const;
    /// The payloads of the notifications that have arrived. Does not block.
    std::vector<std::string> take_notifications();

private:
    class Result;
    struct Close {
        void operator()(pg_conn* handle) const;
        void operator()(pg_result* result) const;
    };

    Rows execute(const char* sql, std::span<const Value> values) override;
    /// Runs `send`, whose statement has that many bytes, with every time limit raised to suit a slow link.
    std::unique_ptr<pg_result, Close> send_slowly(std::size_t bytes, const std::function<int()>& send);
    /// The last result of what was just sent.
    std::unique_ptr<pg_result, Close> await_result(int sent, std::chrono::seconds allowance = {});
    void await_socket(short events, std::chrono::seconds silence, const std::function<bool()>& is_done);
    /// Reads all pending input, including buffered bytes that polling the socket would miss.
    void read_input();
    [[nodiscard]] std::string absence(std::string_view cause) const;
    [[noreturn]] void fail_to_connect(bool verifies_by_default) const;
    [[noreturn]] void fail_as_away(std::string_view cause) const;

    /// Users see `name_`. Only a `store_away` failure includes the URL, and the HTTP gateway hides that from them.
    std::string name_ = "the farm's database", url_;
    std::chrono::seconds silence_;
    std::unique_ptr<pg_conn, Close> handle_;
    std::map<const char*, std::string> statements_;
};

/// The text of an array of numbers, or of hashes.
template <class Items, class Text>
std::string array_text(const Items& items, Text text_of) {
    std::string text;
    for (const auto& item : items) text += (text.empty() ? "" : ",") + text_of(item);
    return "{" + text + "}";
}

template <class Item, class Number>
std::string array_of(const std::vector<Item>& items, Number Item::*member) {
    return array_text(items, [member](const Item& item) { return std::to_string(item.*member); });
}

/// For text of ours that a statement casts.
inline Value literal(const std::string& text) { return {Value::Type::literal, std::as_bytes(std::span(text))}; }

}  // namespace millrace::store::postgres
