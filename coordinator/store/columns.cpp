#include "coordinator/store/columns.hpp"

#include <array>
#include <charconv>

namespace millrace::store {
namespace {

[[noreturn]] void fail_as_damaged() { fail(Fault::system, "the cluster's database holds a damaged value"); }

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
        const std::string& ms = texts[2 * index + 1];
        if (std::from_chars(ms.data(), ms.data() + ms.size(), timings[index].ms).ec != std::errc{}) fail_as_damaged();
    }
    return timings;
}

std::string join_file(const StoredFile& file) { return join_texts(std::array{file.name, file.kept_name, file.sha256}); }

StoredFile split_file(std::string_view column) {
    const std::vector<std::string> texts = split_texts(column);
    if (texts.size() != 3) fail_as_damaged();
    return {texts[0], texts[1], texts[2]};
}

}  // namespace millrace::store
