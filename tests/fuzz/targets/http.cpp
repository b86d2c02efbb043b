// What the HTTP server parses itself. Beast frames the requests.
#include <algorithm>

#include "common/base/printable.hpp"
#include "gateway/http/parsers/access.hpp"
#include "gateway/http/parsers/multipart.hpp"
#include "gateway/http/parsers/target.hpp"
#include "tests/fuzz/target.hpp"

namespace millrace::fuzz {
namespace {

void read_target_input(std::string_view input) {
    const http::Target target = http::parse_target(input);
    for (const std::string& segment : target.path) expect(printable(segment) == segment, "paths are printable");
    for (const auto& [name, value] : target.query) expect(printable(name + value) == name + value, "so are queries");
    expect(target.duration_ms("wait", 1000).value_or(0) <= 1000, "a time keeps to its limit");
}

std::vector<std::string> parts_in_pieces(const std::string& boundary, std::string_view body, std::size_t piece_bytes) {
    std::vector<std::string> parts;
    http::MultipartReader reader(boundary,
                                 {[&] { parts.emplace_back(); }, [&](std::string_view more) { parts.back() += more; }});
    for (std::size_t at = 0; at < body.size(); at += piece_bytes) reader.read(body.substr(at, piece_bytes));
    reader.finish();
    return parts;
}

Seeds multipart_seeds() {
    return {joined({"multipart/form-data; boundary=b", "--b\r\nA: b\r\n\r\none\r\n--b\r\n\r\n\r\n-two\r\n--b--\r\n"}),
            joined({"Multipart/Mixed; x=y; Boundary=\"a b\"", "hello\r\n--a b \r\n\r\n\r\n--a b--bye"}),
            joined({"multipart/mixed;boundary=b", "--b\r\nContent-Type: multipart/mixed\r\n\r\n\r\n--b--"})};
}

void read_multipart_input(std::string_view input) {
    const auto halves = split(input, 2);
    const std::string boundary = http::multipart_boundary(halves[0]).value_or("");
    refuse_unless(!boundary.empty());
    const auto parts = parts_in_pieces(boundary, halves[1], halves[1].size());
    for (const std::string& part : parts)
        expect(part.find("\r\n--" + boundary) == std::string::npos, "parts are split");
    expect_of_copy([&] { return parts_in_pieces(boundary, halves[1], 1 + input.size() % 13) == parts; },
                   "the pieces make no difference");
}

void read_tokens_input(std::string_view input) {
    const auto tokens = http::parse_tokens(input, "the file");
    for (const http::Token& token : tokens) expect((token.user & protocol::token_user) != 0, "no token is a uid");
    expect(http::find_token(tokens, "") == nullptr, "no secret is empty");
}

void read_address_input(std::string_view input) {
    const std::string text = http::parse_listen_address(input).text();
    expect_of_copy([&] { return http::parse_listen_address(text).text() == text; }, "an address reads back");
}

void read_credentials_input(std::string_view input) {
    constexpr std::string_view secret = "0123456789abcdef";
    const auto values = split(input, 3);
    http::Request request;
    request.headers["host"] = values[0];
    request.headers["origin"] = values[1];
    request.headers["authorization"] = values[2];
    http::Settings settings;
    if (!values[2].empty()) settings.tokens = http::parse_tokens(fmt::format("name {}", secret), "the file");
    http::admit(request, 0, settings, http::Audience::users);
    expect(settings.tokens ? values[2].ends_with(secret)
                           : http::lower_case(values[1]).ends_with(http::lower_case(values[0])),
           "only the secret, or the server's own page, is admitted");
}

Seeds credential_seeds() {
    return {joined({"[::1]:80", "http://[::1]:80", ""}), joined({"localhost", "http://localhost", ""}),
            joined({"prover", "", "Bearer 0123456789abcdef"})};
}

std::vector<Parser> http_parsers() {
    return {{"target",
             [] {
                 return Seeds{"/v1/jobs/a%2Fb?wait=1s&x=a+b", "http://host:1/", "/%"};
             },
             read_target_input},
            {"multipart", multipart_seeds, read_multipart_input},
            {"tokens", [] { return Seeds{"# Who\r\na 0123456789abcdef\nb\tfedcba9876543210== monitor # Why\n"}; },
             read_tokens_input},
            {"address",
             [] {
                 return Seeds{"80", "localhost:80", "0.0.0.0:65535", "[::1]:1"};
             },
             read_address_input},
            {"credentials", credential_seeds, read_credentials_input}};
}

const bool http_added = add_target("http", http_parsers);

}  // namespace
}  // namespace millrace::fuzz
