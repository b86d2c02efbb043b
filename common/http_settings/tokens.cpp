#include "common/http_settings/tokens.hpp"

#include <nettle/memops.h>
#include <nettle/sha2.h>

#include <algorithm>
#include <set>

namespace millrace::http {
namespace {

constexpr std::size_t min_secret_bytes = 16, max_secret_bytes = 512, max_name_bytes = 64;

using Digest = decltype(Token::secret_sha256);

Digest digest_of(std::string_view text) {
    sha256_ctx context{};
    sha256_init(&context);
    sha256_update(&context, text.size(), reinterpret_cast<const std::uint8_t*>(text.data()));
    Digest digest{};
    sha256_digest(&context, digest.size(), digest.data());
    return digest;
}

bool is_made_of(std::string_view word, std::string_view punctuation) {
    return std::all_of(word.begin(), word.end(), [&](char each) {
        return (each >= '0' && each <= '9') || (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z') ||
               punctuation.find(each) != std::string_view::npos;
    });
}

std::vector<std::string_view> words_before_comment(std::string_view line) {
    std::vector<std::string_view> words;
    for (;;) {
        line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
        if (line.empty() || line.front() == '#') return words;
        line.remove_prefix(words.emplace_back(line.substr(0, line.find_first_of(" \t"))).size());
    }
}

/// What is wrong with the line's words, or null if they are a valid token.
const char* token_complaint(const std::vector<std::string_view>& words) {
    if (words.size() < 2 || words.size() > 3) return "expected a name, a space and a secret, and perhaps `monitor`";
    if (words[0].size() > max_name_bytes || !is_made_of(words[0], "-_.@"))
        return "a name has up to 64 letters, digits and - _ . @";
    if (words[1].size() < min_secret_bytes || words[1].size() > max_secret_bytes || !is_made_of(words[1], "-._~+/="))
        return "a secret has 16 to 512 letters, digits and - . _ ~ + / =. Make one with `openssl rand -hex 32`";
    if (words.size() == 3 && words[2] != "monitor") return "only `monitor` may follow the secret";
    return nullptr;
}

}  // namespace

std::vector<Token> parse_tokens(std::string_view text, const std::string& file_name) {
    std::vector<Token> tokens;
    std::set<Digest> secrets;
    for (std::size_t line = 1; !text.empty(); ++line) {
        const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
        const auto words = words_before_comment(text.substr(0, end));
        text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
        if (words.empty()) continue;
        if (const char* complaint = token_complaint(words))
            fail(Fault::input, "{}, line {}: {}", file_name, line, complaint);
        tokens.push_back({std::string(words[0]), user_of_token(words[0]), words.size() == 3, digest_of(words[1])});
        if (!secrets.insert(tokens.back().secret_sha256).second)
            fail(Fault::input, "{}, line {}: an earlier line has the same secret", file_name, line);
    }
    return tokens;
}

const Token* find_token(const std::vector<Token>& tokens, std::string_view secret) {
    const Digest offered = digest_of(secret);
    const Token* found = nullptr;
    for (const Token& token : tokens) {
        if (memeql_sec(token.secret_sha256.data(), offered.data(), offered.size()) != 0) found = &token;
    }
    return found;
}

protocol::UserId user_of_token(std::string_view name) {
    const Digest digest = digest_of(name);
    protocol::UserId number = 0;
    for (std::size_t index = 0; index < sizeof(number); ++index) number = number << 8 | digest[index];
    return protocol::token_user | number;
}

}  // namespace millrace::http
