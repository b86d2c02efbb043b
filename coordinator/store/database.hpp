#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

/// What SQLite and PostgreSQL have in common. Every failure is an `Error` that names the database.
namespace millrace::store {

/// A parameter of a statement. It borrows its bytes.
struct Value {
    /// A literal is text of ours that PostgreSQL parses, such as an array.
    enum class Type : std::uint8_t { integer, text, blob, literal };

    Value(Type type, std::span<const std::byte> bytes) : type(type), bytes(bytes) {}
    Value(std::span<const std::byte> blob) : Value(Type::blob, blob) {}
    Value(const std::string& text) : Value(Type::text, std::as_bytes(std::span(text))) {}
    template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T> Value(T number) : integer(static_cast<std::int64_t>(number)) {}
    template <class T>
    Value(const std::optional<T>& value) : Value(value ? *value : none<T>) {
        is_null = !value;
    }

    Type type = Type::integer;
    bool is_null = false;
    std::int64_t integer = 0;
    std::span<const std::byte> bytes;

private:
    template <class T>
    static inline const T none{};
};

/// One run of a statement. It must be dropped before that statement runs again.
class Cursor {
public:
    virtual ~Cursor() = default;

    virtual bool next() = 0;
    /// How many rows a statement changed, once `next` has been called.
    [[nodiscard]] virtual std::uint64_t changes() const = 0;

    [[nodiscard]] virtual bool is_null(int column) const = 0;
    [[nodiscard]] virtual std::int64_t integer(int column) const = 0;
    [[nodiscard]] virtual std::span<const std::byte> blob(int column) const = 0;

    [[nodiscard]] std::string text(int column) const {
        const auto bytes = blob(column);
        return bytes.empty() ? std::string() : std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    }
    [[nodiscard]] std::optional<std::int64_t> optional_integer(int column) const {
        return is_null(column) ? std::nullopt : std::optional(integer(column));
    }
};

using Rows = std::unique_ptr<Cursor>;

/// Not thread-safe.
class Database {
public:
    virtual ~Database() = default;

    /// Any number of statements, with no values and no results.
    virtual void script(const std::string& sql) = 0;

    /// `sql` must be a literal: its statement is prepared once, and known by its address. Parameters are ? or ?1.
    template <class... Values>
    Rows query(const char* sql, const Values&... values) {
        return execute(sql, std::array<Value, sizeof...(Values)>{Value(values)...});
    }

    /// Returns the number of rows that it changed.
    template <class... Values>
    std::uint64_t run(const char* sql, const Values&... values) {
        const Rows rows = query(sql, values...);
        rows->next();
        return rows->changes();
    }

    /// The first column of the first row, or 0 if there are no rows.
    template <class... Values>
    std::int64_t number(const char* sql, const Values&... values) {
        const Rows rows = query(sql, values...);
        return rows->next() ? rows->integer(0) : 0;
    }

    [[nodiscard]] virtual const std::string& name() const = 0;

private:
    virtual Rows execute(const char* sql, std::span<const Value> values) = 0;
};

}  // namespace millrace::store
