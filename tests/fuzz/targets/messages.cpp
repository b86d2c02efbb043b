// What the programs and their clients say to each other.
#include "common/protocol/codec.hpp"
#include "tests/fuzz/target.hpp"

namespace millrace::fuzz {
namespace {

using namespace protocol;

/// An empty message of each kind.
template <class Message, class... Kinds>
Seeds empty_messages(const std::variant<Kinds...>&) {
    using Variant = std::variant<Kinds...>;
    if constexpr (std::is_same_v<Message, Variant>) {
        return {encode(Message{Kinds{}})...};
    } else {
        return {encode(Message{1, 0, Kinds{}})...};
    }
}

template <class Message>
void read_message(std::string_view input) {
    // Any byte but 0 is true, so the first copy may differ from the input, though not in size.
    const std::string copy = encode(decode<Message>(input));
    expect(copy.size() == input.size(), "every byte belongs to a field");
    expect_of_copy([&] { return encode(decode<Message>(copy)) == copy; }, "a message survives a round trip");
}

std::vector<Parser> message_parsers() {
    return {{"request", [] { return empty_messages<Request>(Request{}); }, read_message<Request>},
            {"reply", [] { return empty_messages<Reply>(Reply{}); }, read_message<Reply>},
            {"order", [] { return empty_messages<Addressed<Order>>(Order{}); }, read_message<Addressed<Order>>},
            {"report", [] { return empty_messages<Addressed<Report>>(Report{}); }, read_message<Addressed<Report>>}};
}

const bool messages_added = add_target("messages", message_parsers);

}  // namespace
}  // namespace millrace::fuzz
