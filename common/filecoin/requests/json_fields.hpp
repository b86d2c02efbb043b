#pragma once

#include "common/filecoin/element.hpp"
#include "common/formats/json.hpp"

namespace millrace::filecoin {

/// A JSON value, read as what a payload or a request must have there. One that is missing or of another kind is a
/// `Fault::input` that names it, and never quotes it.
class JsonField {
public:
    /// `where` begins each message. It and `json` must outlive this and its members.
    JsonField(const Json& json, const std::string& where, std::string_view key = "its content")
        : json_(&json), where_(&where), key_(key) {}

    /// Whether the member is there, and is neither null nor an empty string.
    [[nodiscard]] bool has(std::string_view key) const;
    JsonField operator[](std::string_view key) const;
    [[nodiscard]] std::vector<JsonField> items() const;
    /// The one member of an object, as serde writes an enum's variant.
    [[nodiscard]] JsonField variant() const;

    [[nodiscard]] std::string_view key() const { return key_; }
    [[nodiscard]] const Json& json() const { return *json_; }
    [[nodiscard]] const std::string& text() const;
    /// Also accepts a number in a string.
    [[nodiscard]] std::uint64_t number() const;
    /// Accepts an array of bytes, or hex.
    [[nodiscard]] Bytes32 bytes() const;
    [[nodiscard]] Element element() const;

    [[noreturn]] void must_be(std::string_view wanted) const;

private:
    const Json* json_;
    const std::string* where_;
    std::string_view key_;
};

}  // namespace millrace::filecoin
