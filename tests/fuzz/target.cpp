#include "tests/fuzz/target.hpp"

#include <algorithm>
#include <set>

#include "common/base/printable.hpp"
#include "common/os/shared_memory.hpp"
#include "tests/support/cases.hpp"

namespace millrace::fuzz {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view part_separator = "\n--next--\n";

std::map<std::string, Target>& added_targets() {
    static std::map<std::string, Target> added;
    return added;
}

std::vector<fs::path> case_files() {
    std::vector<fs::path> paths;
    for (const fs::path& root : {testing::data_path(""), testing::outside_case_path("")}) {
        std::error_code absent;
        for (const auto& entry : fs::recursive_directory_iterator(root, absent)) {
            if (entry.is_regular_file()) paths.push_back(entry.path());
        }
    }
    return paths;
}

}  // namespace

bool add_target(const char* name, Target target) noexcept { return added_targets().emplace(name, target).second; }

const std::map<std::string, Target>& targets() { return added_targets(); }

bool accepts(const Parser& parser, std::string_view input) {
    try {
        parser.run(input);
        return true;
    } catch (const Error& error) {
        const std::string message = printable(error.what());
        if (message != error.what()) expect(false, "a message has no control character: " + message);
        return false;
    }
}

void expect(bool holds, std::string_view property) {
    if (!holds) throw std::logic_error(fmt::format("it is not so that {}", property));
}

void expect_of_copy(const std::function<bool()>& holds, std::string_view property) {
    try {
        expect(holds(), property);
    } catch (const Error& error) {
        expect(false, fmt::format("{}: {}", property, error.what()));
    }
}

void refuse_unless(bool accepted) {
    if (!accepted) fail(Fault::input, "refused");
}

Descriptor descriptor_of(std::string_view content) {
    refuse_unless(!content.empty());
    Descriptor file = create_memory_file("fuzz");
    expect(write_fully(file.get(), std::as_bytes(std::span(content))), "the input fits in memory");
    freeze_memory_file(file);
    return file;
}

MappedFile file_of(std::string_view content) { return {descriptor_of(content), "the-file"}; }

std::string bytes_in(const Descriptor& file) {
    const MappedFile mapped(file.duplicate(), "the-output");
    return {reinterpret_cast<const char*>(mapped.bytes().data()), mapped.bytes().size()};
}

void touch(std::span<const std::byte> bytes) {
    const std::vector<std::byte> copy(bytes.begin(), bytes.end());
    asm volatile("" : : "r"(copy.data()) : "memory");
}

Seeds files_ending(std::string_view suffix, std::size_t max_bytes) {
    std::set<std::string> found;
    for (const fs::path& path : case_files()) {
        if (path.string().ends_with(suffix) && fs::file_size(path) <= max_bytes) found.insert(testing::read_file(path));
    }
    return {found.begin(), found.end()};
}

Seeds files_together(const std::vector<std::string>& names, std::size_t max_bytes) {
    std::set<std::string> found;
    for (const fs::path& first : case_files()) {
        if (first.filename() != names.front()) continue;
        std::vector<std::string> parts;
        std::size_t total_bytes = 0;
        for (const std::string& name : names) {
            const fs::path path = first.parent_path() / name;
            if (!fs::exists(path) || (total_bytes += fs::file_size(path)) > max_bytes) break;
            parts.push_back(testing::read_file(path));
        }
        if (parts.size() == names.size()) found.insert(joined(parts));
    }
    return {found.begin(), found.end()};
}

std::string joined(const std::vector<std::string>& parts) {
    std::string input = parts.front();
    for (const std::string& part : std::span(parts).subspan(1)) input.append(part_separator).append(part);
    return input;
}

std::vector<std::string_view> split(std::string_view input, std::size_t count) {
    std::vector<std::string_view> parts(count);
    for (std::string_view& part : parts) {
        part = input.substr(0, input.find(part_separator));
        input.remove_prefix(std::min(input.size(), part.size() + part_separator.size()));
    }
    return parts;
}

}  // namespace millrace::fuzz
