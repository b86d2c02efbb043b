#include "coordinator/store/columns.hpp"

#include <array>
#include <charconv>

namespace millrace::store {
namespace {

[[noreturn]] void fail_as_damaged() { fail(Fault::system, "the cluster's database holds a damaged value"); }

template <class Number>
Number number_of(const std::string& text) {
    Number number{};
    if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) fail_as_damaged();
    return number;
}

}  // namespace

std::string join_texts(std::span<const std::string> texts) {
    std::string column;
    for (const std::string& text : texts) column += std::to_string(text.size()) + ":" + text;
    return column;
}

std::vector<std::string> split_texts(std::string_view column) {
    std::vector<std::string> texts;
    while (!column.empty()) {
        std::size_t size = 0;
        const auto [colon, error] = std::from_chars(column.data(), column.data() + column.size(), size);
        column.remove_prefix(colon - column.data());
        if (error != std::errc{} || !column.starts_with(':') || size >= column.size()) fail_as_damaged();
        texts.emplace_back(column.substr(1, size));
        column.remove_prefix(1 + size);
    }
    return texts;
}

std::string join_timings(std::span<const protocol::Timing> timings) {
    std::string column;
    for (const protocol::Timing& timing : timings)
        column += join_texts(std::array{timing.name, fmt::format("{}", timing.ms)});
    return column;
}

std::vector<protocol::Timing> split_timings(std::string_view column) {
    const std::vector<std::string> texts = split_texts(column);
    if (texts.size() % 2 != 0) fail_as_damaged();
    std::vector<protocol::Timing> timings(texts.size() / 2);
    for (std::size_t index = 0; index < timings.size(); ++index) {
        timings[index].name = texts[2 * index];
        timings[index].ms = number_of<double>(texts[2 * index + 1]);
    }
    return timings;
}

std::string join_file(const StoredFile& file) {
    if (!file.checksum) return join_texts(std::array{file.name, file.kept_name, file.sha256});
    return join_texts(std::array{file.name, file.kept_name, file.sha256, std::to_string(*file.checksum),
                                 file.origin.path, std::to_string(file.origin.size_bytes),
                                 std::to_string(file.origin.modified_ns)});
}

StoredFile split_file(std::string_view column) {
    const std::vector<std::string> texts = split_texts(column);
    if (texts.size() == 3) return {texts[0], texts[1], texts[2]};
    if (texts.size() != 7) fail_as_damaged();
    return {texts[0],
            texts[1],
            texts[2],
            number_of<std::uint64_t>(texts[3]),
            {texts[4], number_of<std::uint64_t>(texts[5]), number_of<std::int64_t>(texts[6])}};
}

}  // namespace millrace::store
