#include "common/formats/snarkjs/symbols.hpp"

#include <charconv>

#include "common/base/error.hpp"
#include "common/formats/text_encoding.hpp"

namespace millrace {

void for_each_symbol(const MappedFile& file,
                     const std::function<void(std::optional<std::uint64_t> wire, std::string_view name)>& visit) {
    std::string_view rest(reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size());
    // Only a file that was saved in another encoding is copied.
    std::string converted;
    if (std::isdigit(static_cast<unsigned char>(rest.front())) == 0 || rest.substr(0, 2).ends_with('\0'))
        rest = converted = to_utf8(file.bytes());
    for (std::uint64_t number = 1; !rest.empty(); ++number) {
        std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
        rest.remove_prefix(std::min(rest.size(), line.size() + (rest.substr(line.size()).starts_with("\r\n") ? 2 : 1)));
        line = line.substr(0, line.find_last_not_of(" \t") + 1);
        if (line.empty()) continue;
        const std::size_t first_comma = line.find(','), last_comma = line.rfind(',');
        std::int64_t wire = 0;
        if (first_comma == last_comma ||
            std::from_chars(&line[first_comma] + 1, &line[last_comma], wire).ec != std::errc{})
            fail(Fault::input, "{} is not circom's .sym: line {} is not three numbers and a name", file.name(), number);
        visit(wire >= 0 ? std::optional<std::uint64_t>(wire) : std::nullopt, line.substr(last_comma + 1));
    }
}

}  // namespace millrace
