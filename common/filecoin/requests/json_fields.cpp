#include "common/filecoin/requests/json_fields.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <cstring>

#include "common/base/printable.hpp"
#include "common/formats/hex_digits.hpp"
#include "common/formats/integer_text.hpp"

namespace millrace::filecoin {

void JsonField::must_be(std::string_view wanted) const {
    fail(Fault::input, "{}: {} must be {}", *where_, printable(key_.substr(0, 64)), wanted);
}

bool JsonField::has(std::string_view key) const {
    if (json_->kind != Json::Kind::object) must_be("an object");
    const Json* member = json_->find(key);
    return member != nullptr && member->kind != Json::Kind::null &&
           (member->kind != Json::Kind::string || !member->text.empty());
}

JsonField JsonField::operator[](std::string_view key) const {
    if (!has(key)) fail(Fault::input, "{}: {} is missing", *where_, key);
    return {*json_->find(key), *where_, key};
}

std::vector<JsonField> JsonField::items() const {
    if (json_->kind != Json::Kind::array) must_be("a list");
    std::vector<JsonField> fields;
    fields.reserve(json_->items.size());
    for (const Json& item : json_->items) fields.emplace_back(item, *where_, key_);
    return fields;
}

JsonField JsonField::variant() const {
    if (json_->keys.size() != 1) must_be("an object with one member");
    return {json_->items[0], *where_, json_->keys[0]};
}

const std::string& JsonField::text() const {
    if (json_->kind != Json::Kind::string) must_be("a string");
    return json_->text;
}

std::uint64_t JsonField::number() const {
    const bool has_digits = json_->kind == Json::Kind::number || json_->kind == Json::Kind::string;
    const auto value = has_digits ? parse_integer<2>(json_->text) : std::nullopt;
    if (!value || value->limb[1] != 0) must_be("a whole number from 0 to 2^64 - 1");
    return value->limb[0];
}

Bytes32 JsonField::bytes() const {
    Bytes32 value{};
    if (json_->kind == Json::Kind::bytes && json_->text.size() == value.size()) {
        std::memcpy(value.data(), json_->text.data(), value.size());
        return value;
    }
    std::string digits = json_->kind == Json::Kind::string ? boost::trim_copy(json_->text) : "";
    if (hex::has_prefix(digits)) digits.erase(0, 2);
    if (digits.size() != 2 * value.size() || !hex::decode(digits.data(), std::as_writable_bytes(std::span(value))))
        must_be("32 bytes, as 64 hexadecimal digits or a list of 32 numbers");
    return value;
}

Element JsonField::element() const {
    const Element value = Element::from_bytes(bytes());
    if (!value.is_reduced()) must_be("a field element, little-endian and below the modulus");
    return value;
}

}  // namespace millrace::filecoin
