#include "synth_worker/witness/input_json.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "common/formats/integer_text.hpp"
#include "synth_worker/witness/host_limit.hpp"

namespace millrace::witness {
namespace {

/// What a byte of JSON can take once it is a tree: "1," becomes a node and a value.
constexpr std::uint64_t tree_bytes_per_byte = 64;
constexpr std::size_t max_name_bytes = 1024;

struct Reading {
    Scalar value{};
    bool reduced = false;
    /// Completes "the signal ...". Null if the value is good.
    const char* problem = nullptr;
};

constexpr const char* not_an_integer =
    "is not an integer. Write decimal digits, or a string of digits after 0x, 0o or 0b";

Reading read_digits(std::string_view digits, int base, const Scalar& prime) {
    if (digits.empty()) return {.problem = not_an_integer};
    BigInt<5> modulus{}, value{};
    std::copy_n(prime.limb, 4, modulus.limb);
    Reading reading;
    for (const char& digit : digits) {
        Limb carry = 0;
        if (std::from_chars(&digit, &digit + 1, carry, base).ec != std::errc{}) return {.problem = not_an_integer};
        for (Limb& limb : value.limb) {
            const DoubleLimb sum = DoubleLimb{limb} * base + carry;
            limb = static_cast<Limb>(sum);
            carry = static_cast<Limb>(sum >> 64);
        }
        for (; !(value < modulus); reading.reduced = true) value.subtract(modulus);
    }
    std::copy_n(value.limb, 4, reading.value.limb);
    return reading;
}

/// A form such as 5.0 or 1.5e3. Whatever wrote it held a double, which keeps integers exact only up to 2^53.
Reading read_floating(std::string_view text, const Scalar& prime) {
    const auto is_decimal = [](std::string_view part) {
        return !part.empty() && part.find_first_not_of("0123456789") == std::string_view::npos;
    };
    std::int64_t exponent = 0;
    if (const std::size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
        std::string_view power = text.substr(mark + 1);
        text = text.substr(0, mark);
        const bool negative = power.starts_with('-');
        if (negative || power.starts_with('+')) power.remove_prefix(1);
        if (!is_decimal(power)) return {.problem = not_an_integer};
        std::int32_t size = INT32_MAX;  // It stays so if the digits are too many.
        std::from_chars(power.data(), power.data() + power.size(), size);
        exponent = negative ? -size : size;
    }
    std::string digits(text);
    if (const std::size_t point = digits.find('.'); point != std::string::npos) {
        digits.erase(point, 1);
        exponent -= static_cast<std::int64_t>(digits.size() - point);
    }
    if (!is_decimal(digits)) return {.problem = not_an_integer};
    digits.erase(0, digits.find_first_not_of('0'));
    if (digits.empty()) return {};
    for (; digits.back() == '0'; ++exponent) digits.pop_back();
    if (exponent < 0) return {.problem = "is a fraction, and signals are integers"};
    if (digits.size() + exponent > 16 || std::stoull(digits.append(exponent, '0')) > std::uint64_t{1} << 53) {
        return {.problem =
                    "is past 2^53 and has an exponent or a decimal point, so it may have been rounded. Write all "
                    "of its digits, in quotes"};
    }
    return read_digits(digits, 10, prime);
}

Reading read_magnitude(std::string_view text, const Scalar& prime) {
    if (text.size() > 1 && text[0] == '0') {
        if (text[1] == 'x' || text[1] == 'X') return read_digits(text.substr(2), 16, prime);
        if (text[1] == 'o' || text[1] == 'O') return read_digits(text.substr(2), 8, prime);
        if (text[1] == 'b' || text[1] == 'B') return read_digits(text.substr(2), 2, prime);
    }
    return text.find_first_of(".eE") == std::string_view::npos ? read_digits(text, 10, prime)
                                                               : read_floating(text, prime);
}

/// Without the spaces around it, the no-break space of pasted text among them.
std::string_view trimmed(std::string_view text) {
    for (std::size_t before = 0; before != text.size();) {
        before = text.size();
        for (const std::string_view space : {" ", "\t", "\r", "\n", "\xc2\xa0"}) {
            if (text.starts_with(space)) text.remove_prefix(space.size());
            if (text.ends_with(space)) text.remove_suffix(space.size());
        }
    }
    return text;
}

Reading read_value(const Json& node, const Scalar& prime) {
    if (node.kind == Json::Kind::null) return {.problem = "is null, and needs an integer"};
    if (node.kind == Json::Kind::object) return {.problem = "is an object among numbers"};
    if (node.kind == Json::Kind::boolean) return {.value = Scalar{node.text == "true" ? 1U : 0U}};
    std::string_view text = trimmed(node.text);
    if (text.empty()) return {.problem = "is an empty string, and needs an integer"};
    const bool negative = text.starts_with('-');
    if (negative || text.starts_with('+')) text.remove_prefix(1);
    if (node.kind == Json::Kind::string && text.find_first_not_of("0123456789eE") == text.npos &&
        text.find_first_of("eE") != text.npos)
        return {.problem = "is a string of digits with an e in it. If it is hexadecimal, write 0x before it"};
    Reading reading = read_magnitude(text, prime);
    if (negative && !reading.value.is_zero()) reading.value = prime - reading.value;
    return reading;
}

bool begins_with_object(const Json& node) {
    if (node.kind != Json::Kind::array) return node.kind == Json::Kind::object;
    return !node.items.empty() && begins_with_object(node.items.front());
}

/// The tree's leaves come in the order of `values`.
void write_plain(const Json& node, const Scalar*& values, std::string& text) {
    const bool is_object = node.kind == Json::Kind::object;
    if (!is_object && node.kind != Json::Kind::array) {
        text.append("\"").append(to_decimal(*values++)).append("\"");
        return;
    }
    text += is_object ? '{' : '[';
    for (std::size_t i = 0; i < node.items.size(); ++i) {
        if (i > 0) text += ',';
        if (is_object) text.append(json_quoted(node.keys[i])).append(":");
        write_plain(node.items[i], values, text);
    }
    text += is_object ? '}' : ']';
}

}  // namespace

std::string quoted_signal(std::string_view name) {
    constexpr std::size_t shown_bytes = 120;
    return fmt::format("\"{}{}\"", printable(name.substr(0, shown_bytes)), name.size() > shown_bytes ? "..." : "");
}

// Every value but a container's first follows a comma. A value is a node of the tree, twice while its array grows, and
// a scalar. A program also gets it as text, and makes a tree of its own. Each member may have the longest name.
std::uint64_t InputJson::memory_bytes(const MappedFile& file, bool for_program, const Limits& limits) {
    const auto bytes = file.bytes();
    if (bytes.size() > limits.memory_bytes / tree_bytes_per_byte) return 0;  // It is refused unread.
    std::uint64_t values = 1, members = 0;
    for (const std::byte byte : bytes) {
        const auto letter = static_cast<char>(byte);
        values += letter == ',' || letter == '[' || letter == '{' ? 1 : 0;
        members += letter == ':' ? 1 : 0;
    }
    return 4 * bytes.size() + values * (for_program ? 512 : 256) + members * (max_name_bytes + 256);
}

InputJson::InputJson(const MappedFile& file, const Scalar& prime, const Limits& limits, OwnerLog& log)
    : file_name_(file.name()), prime_(prime) {
    if (const std::uint64_t most = limits.memory_bytes / tree_bytes_per_byte; file.bytes().size() > most) {
        fail_on_this_host(Fault::input, "{} is too large: an input may have {}, which is witness_memory over {}",
                          file_name_, format_bytes(most), tree_bytes_per_byte);
    }
    root_ = read_json(file);
    if (root_.kind != Json::Kind::object) {
        fail(Fault::input, "{} must be a JSON object that gives each input signal by name", file_name_);
    }
    for (std::size_t i = 0; i < root_.items.size(); ++i) collect(root_.items[i], root_.keys[i]);
    check_no_overlap();
    if (reduced_values_ == 0) return;
    log.write(fmt::format("warning: {}: the signal {} is past the field's modulus, and was reduced{}\n", file_name_,
                          quoted_signal(first_reduced_),
                          reduced_values_ > 1 ? fmt::format("; so were {} more", reduced_values_ - 1) : ""));
}

void InputJson::collect(const Json& node, const std::string& name) {
    if (name.size() > max_name_bytes)
        fail(Fault::input, "{}: the name {} is too long", file_name_, quoted_signal(name));
    if (!begins_with_object(node)) {
        signals_.push_back({name, {}});
        std::vector<std::size_t> indices;
        return flatten(node, indices);
    }
    if (node.items.empty()) fail(Fault::input, "{}: the signal {} is an empty object", file_name_, quoted_signal(name));
    for (std::size_t i = 0; i < node.items.size(); ++i) {
        collect(node.items[i], node.kind == Json::Kind::object ? fmt::format("{}.{}", name, node.keys[i])
                                                               : fmt::format("{}[{}]", name, i));
    }
}

void InputJson::flatten(const Json& node, std::vector<std::size_t>& indices) {
    if (node.kind == Json::Kind::array) {
        for (indices.push_back(0); indices.back() < node.items.size(); ++indices.back()) {
            flatten(node.items[indices.back()], indices);
        }
        return indices.pop_back();
    }
    const auto element_name = [&] {
        std::string name = signals_.back().name;
        for (const std::size_t index : indices) name += fmt::format("[{}]", index);
        return name;
    };
    const Reading reading = read_value(node, prime_);
    if (reading.problem != nullptr) {
        fail(Fault::input, "{}: the signal {} {}", file_name_, quoted_signal(element_name()), reading.problem);
    }
    if (reading.reduced && reduced_values_++ == 0) first_reduced_ = element_name();
    signals_.back().values.push_back(reading.value);
}

// A module takes a bus whole or by its fields, and does not notice a value that is set both ways.
void InputJson::check_no_overlap() const {
    const auto refuse = [&](std::string_view name) {
        fail(Fault::input, "{} gives the signal {} more than once", file_name_, quoted_signal(name));
    };
    std::set<std::string_view> names;
    for (const InputSignal& signal : signals_) {
        if (!names.insert(signal.name).second) refuse(signal.name);
    }
    for (const std::string_view name : names) {
        for (std::size_t end = 0; (end = name.find_first_of(".[", end + 1)) != std::string_view::npos;) {
            if (names.contains(name.substr(0, end))) refuse(name);
        }
    }
}

std::string InputJson::plain_text() const {
    std::vector<Scalar> values;
    for (const InputSignal& signal : signals_) values.insert(values.end(), signal.values.begin(), signal.values.end());
    const Scalar* next = values.data();
    std::string text;
    write_plain(root_, next, text);
    return text;
}

}  // namespace millrace::witness
