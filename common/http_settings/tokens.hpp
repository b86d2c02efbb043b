#pragma once

#include <array>
#include <vector>

#include "common/protocol/types.hpp"

namespace millrace::http {

/// An HTTP token. Only the hash of its secret is kept.
struct Token {
    std::string name;

    protocol::UserId user = 0;
    /// Whether the holder may see the whole cluster's status, timeline and metrics.
    bool monitors = false;
    std::array<std::uint8_t, 32> secret_sha256{};
};

/// Lines of NAME SECRET [monitor], blank lines and # comments. Anything else is a `Fault::input` that names the line
/// and quotes none of it, since any word may be a secret.
std::vector<Token> parse_tokens(std::string_view text, const std::string& file_name);

/// Null if none has this secret. The time taken does not depend on how much of a secret was right.
const Token* find_token(const std::vector<Token>& tokens, std::string_view secret);

/// Derived from the name alone, so jobs keep their owner when the secret changes. Stored: never change the formula.
protocol::UserId user_of_token(std::string_view name);

}  // namespace millrace::http
