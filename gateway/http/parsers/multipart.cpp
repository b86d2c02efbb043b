#include "gateway/http/parsers/multipart.hpp"

#include <algorithm>
#include <cstring>

#include "gateway/http/parsers/message.hpp"

namespace millrace::http {
namespace {

constexpr std::size_t max_boundary_bytes = 70, max_part_header_bytes = 8192;

std::string_view without_blanks(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    return text.substr(0, text.find_last_not_of(" \t") + 1);
}

/// `lines` starts with what is left of the boundary's line. Returns the part's field name.
std::string read_part_headers(std::string_view lines) {
    if (!without_blanks(lines.substr(0, lines.find("\r\n"))).empty())
        reject(code::bad_request, "text follows a boundary on its line. Does a file hold the boundary?");
    std::string squeezed = lower_case(lines) + "\r\n";
    std::erase_if(squeezed, [](char each) { return each == ' ' || each == '\t'; });
    const auto has = [&](std::string_view start) { return squeezed.find(start) != std::string::npos; };
    if (has("\ncontent-type:multipart/")) reject(code::bad_request, "parts cannot be nested");
    if (has("\ncontent-transfer-encoding:base64") || has("\ncontent-transfer-encoding:quoted-printable"))
        reject(code::unsupported_encoding, "a part is encoded. Send each file's own bytes");

    const std::size_t disposition = std::min(squeezed.find("\ncontent-disposition:"), squeezed.size());
    const std::string line = squeezed.substr(disposition, squeezed.find('\r', disposition) - disposition);
    constexpr std::string_view parameter = ";name=";
    if (line.find(parameter) == std::string::npos) return "";
    std::string name = line.substr(line.find(parameter) + parameter.size());
    name.resize(std::min(name.find(';'), name.size()));
    std::erase(name, '"');
    return name;
}

}  // namespace

std::optional<std::string> multipart_boundary(std::string_view content_type) {
    if (!lower_case(content_type).starts_with("multipart/")) return std::nullopt;
    constexpr std::string_view name = "boundary=";
    for (std::size_t at = content_type.find(';'); at != std::string_view::npos; at = content_type.find(';', at + 1)) {
        std::string_view value = without_blanks(content_type.substr(at + 1, content_type.find(';', at + 1) - at - 1));
        if (lower_case(value.substr(0, name.size())) != name) continue;
        value.remove_prefix(name.size());
        if (value.size() >= 2 && value.front() == '"' && value.back() == '"') value = value.substr(1, value.size() - 2);
        if (!value.empty() && value.size() <= max_boundary_bytes) return std::string(value);
    }
    reject(code::bad_request, "a multipart Content-Type needs a boundary of 1 to {} characters", max_boundary_bytes);
}

void MultipartReader::read(std::string_view piece) {
    held_ += piece;
    std::string_view rest = held_;
    for (bool moved = true; moved && place_ != Place::epilogue;)
        moved = place_ == Place::headers ? read_headers(rest) : read_content(rest);
    held_.erase(0, place_ == Place::epilogue ? held_.size() : held_.size() - rest.size());
}

bool MultipartReader::read_content(std::string_view& rest) {
    const auto* found =
        static_cast<const char*>(::memmem(rest.data(), rest.size(), delimiter_.data(), delimiter_.size()));
    const std::size_t content =
        found != nullptr ? found - rest.data() : rest.size() - std::min(rest.size(), delimiter_.size() - 1);
    if (place_ == Place::content && content > 0) sink_.append(rest.substr(0, content));
    rest.remove_prefix(content);
    if (found == nullptr) return false;
    rest.remove_prefix(delimiter_.size());
    place_ = Place::headers;
    return true;
}

bool MultipartReader::read_headers(std::string_view& rest) {
    if (rest.starts_with("--")) {
        place_ = Place::epilogue;
        return true;
    }
    constexpr std::string_view blank_line = "\r\n\r\n";
    const std::size_t end = rest.substr(0, max_part_header_bytes).find(blank_line);
    if (end == std::string_view::npos) {
        if (rest.size() < max_part_header_bytes) return false;
        reject(code::headers_too_large, "a part's headers are over {} bytes", max_part_header_bytes);
    }
    field_name_ = read_part_headers(rest.substr(0, end));
    rest.remove_prefix(end + blank_line.size());
    sink_.begin_part();
    place_ = Place::content;
    return true;
}

void MultipartReader::finish() const {
    if (place_ != Place::epilogue) reject(code::bad_request, "the multipart body ends before its last boundary");
}

}  // namespace millrace::http
