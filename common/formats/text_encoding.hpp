#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace millrace {

/// A text file's content in UTF-8, with no byte order mark. UTF-16 and UTF-32 are recognised by their mark, or by
/// the zero bytes of their first two characters; an invalid character in them is dropped. Any other content is kept
/// as it is, so a remark in a legacy encoding does no harm.
std::string to_utf8(std::span<const std::byte> bytes);

/// `text`, with each byte that is not part of a UTF-8 character spelt as \xNN. A file's name may have such bytes.
std::string valid_utf8(std::string_view text);

}  // namespace millrace
