#include "common/formats/text_encoding.hpp"

#include <fmt/core.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <boost/locale/utf.hpp>

namespace millrace {

std::string to_utf8(std::span<const std::byte> bytes) {
    // The decoder reads one unit ahead, so the text is followed by spaces that are never given back.
    std::string text(bytes.size() + sizeof(char32_t), ' ');
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(text.data()));
    rapidjson::MemoryStream source(text.data(), text.size());
    rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> decoder(source);
    if (decoder.GetType() == rapidjson::kUTF8) {
        text.erase(bytes.size()).erase(0, source.Tell() - 1);
        return text;
    }
    rapidjson::StringBuffer utf8;
    while (source.Tell() <= bytes.size())
        rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>::Transcode(decoder, utf8);
    return {utf8.GetString(), utf8.GetSize()};
}

std::string valid_utf8(std::string_view text) {
    namespace utf = boost::locale::utf;
    std::string valid;
    for (const char *next = text.begin(), *first = next; next != text.end(); first = next) {
        if (utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, text.end()))) {
            valid.append(first, next);
        } else {
            valid += fmt::format("\\x{:02x}", static_cast<unsigned char>(*first));
            next = first + 1;
        }
    }
    return valid;
}

}  // namespace millrace
