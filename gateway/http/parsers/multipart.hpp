#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace millrace::http {

/// Empty unless the type is multipart. Rejects a multipart type that has no usable boundary.
std::optional<std::string> multipart_boundary(std::string_view content_type);

/// Splits a multipart body (RFC 2046) as it arrives, holding back at most 8 KiB. The outcome does not depend on how
/// the body is cut into pieces. Parts that are nested or encoded are rejected.
class MultipartReader {
public:
    struct Sink {
        std::function<void()> begin_part;
        std::function<void(std::string_view)> append;
    };

    MultipartReader(const std::string& boundary, Sink sink) : delimiter_("\r\n--" + boundary), sink_(std::move(sink)) {}

    void read(std::string_view piece);
    /// Rejects a body that lacks its last boundary.
    void finish() const;

    /// The form field of the part that began last, in lower case and without blanks. Empty if it has none.
    [[nodiscard]] const std::string& field_name() const { return field_name_; }

private:
    enum class Place : std::uint8_t { preamble, headers, content, epilogue };

    /// Each takes what it can from the front of `rest`, and returns whether the place changed.
    bool read_content(std::string_view& rest);
    bool read_headers(std::string_view& rest);

    std::string delimiter_, field_name_;
    Sink sink_;
    Place place_ = Place::preamble;
    /// Starts as a line break, because the first boundary has none before it.
    std::string held_ = "\r\n";
};

}  // namespace millrace::http
