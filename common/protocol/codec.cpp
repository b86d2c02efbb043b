#include "common/protocol/codec.hpp"

#include <boost/pfr/core.hpp>
#include <cstring>
#include <type_traits>
#include "common/protocol/witness_messages.hpp"

namespace millrace::protocol {
namespace {

// Both ends are on one host, so numbers travel in its byte order.
template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, Scalar>;

class Writer {
public:
    std::string take() { return std::move(bytes_); }

    template <class T>
    void put(const T& value) {
        if constexpr (Plain<T>) {
            bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
        } else {
            boost::pfr::for_each_field(value, [this](const auto& field) { this->put(field); });
        }
    }

    void put(const std::string& text) {
        put(std::uint64_t{text.size()});
        bytes_ += text;
    }

    template <class T>
    void put(const std::vector<T>& values) {
        put(std::uint64_t{values.size()});
        for (const T& value : values) put(value);
    }

    template <class T>
    void put(const std::optional<T>& value) {
        put(value.has_value());
        if (value) put(*value);
    }

    template <class... Ts>
    void put(const std::variant<Ts...>& value) {
        put(static_cast<std::uint8_t>(value.index()));
        std::visit([this](const auto& alternative) { this->put(alternative); }, value);
    }

private:
    std::string bytes_;
};

class Reader {
public:
    explicit Reader(std::string_view bytes) : rest_(bytes) {}

    void expect_end() const {
        if (!rest_.empty()) malformed();
    }

    template <class T>
    T read() {
        T value{};
        get(value);
        return value;
    }

private:
    [[noreturn]] static void malformed() { fail(Fault::system, "a malformed message came from another process"); }

    std::string_view take(std::uint64_t size) {
        if (size > rest_.size()) malformed();
        const std::string_view taken = rest_.substr(0, size);
        rest_.remove_prefix(size);
        return taken;
    }

    template <class T>
    void get(T& value) {
        if constexpr (Plain<T>) {
            std::memcpy(&value, take(sizeof(value)).data(), sizeof(value));
        } else {
            boost::pfr::for_each_field(value, [this](auto& field) { this->get(field); });
        }
    }

    void get(bool& value) { value = read<std::uint8_t>() != 0; }
    void get(std::string& text) { text = take(read<std::uint64_t>()); }

    // Nothing is reserved: every element takes bytes, so a false count runs out of them.
    template <class T>
    void get(std::vector<T>& values) {
        for (auto count = read<std::uint64_t>(); count > 0; --count) get(values.emplace_back());
    }

    template <class T>
    void get(std::optional<T>& value) {
        if (read<bool>()) get(value.emplace());
    }

    template <class... Ts>
    void get(std::variant<Ts...>& value) {
        const auto wanted = read<std::uint8_t>();
        std::size_t index = 0;
        const bool known = ((index++ == wanted && (get(value.template emplace<Ts>()), true)) || ...);
        if (!known) malformed();
    }

    std::string_view rest_;
};

}  // namespace

template <class Message>
std::string encode(const Message& message) {
    Writer writer;
    writer.put(version);
    writer.put(message);
    return writer.take();
}

template <class Message>
Message decode(std::string_view bytes) {
    Reader reader(bytes);
    if (const auto theirs = reader.read<std::uint32_t>(); theirs != version) {
        fail(Fault::system,
             "the other process speaks protocol version {}, and this one version {}. Run the cluster and its clients "
             "from one release of Millrace",
             theirs, version);
    }
    auto message = reader.read<Message>();
    reader.expect_end();
    return message;
}

template std::string encode(const Request&);
template std::string encode(const Reply&);
template std::string encode(const Addressed<Order>&);
template std::string encode(const Addressed<Report>&);
template std::string encode(const WitnessRequest&);
template std::string encode(const WitnessAnswer&);
template std::string encode(const WitnessOutcome&);
template std::string encode(const std::vector<std::vector<std::string>>&);
template Request decode(std::string_view);
template Reply decode(std::string_view);
template Addressed<Order> decode(std::string_view);
template Addressed<Report> decode(std::string_view);
template WitnessRequest decode(std::string_view);
template WitnessAnswer decode(std::string_view);
template WitnessOutcome decode(std::string_view);
template std::vector<std::vector<std::string>> decode(std::string_view);

}  // namespace millrace::protocol
