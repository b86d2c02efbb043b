#include "tests/support/cases.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace millrace::testing {
namespace fs = std::filesystem;
namespace {

fs::path folder_from(const char* variable, const char* relative_to_source) {
    const char* value = std::getenv(variable);
    return value != nullptr ? fs::path(value) : fs::path(MILLRACE_SOURCE_DIR) / relative_to_source;
}

}  // namespace

fs::path data_path(const std::string& relative) { return folder_from("MILLRACE_TEST_DATA", "tests/data") / relative; }

fs::path outside_case_path(const std::string& relative) {
    return folder_from("MILLRACE_CASES", "../shared/cases") / relative;
}

std::vector<fs::path> proving_cases() {
    std::vector<fs::path> cases(fs::directory_iterator(data_path("edge")), {});
    std::sort(cases.begin(), cases.end());
    const auto own = static_cast<std::ptrdiff_t>(cases.size());
    std::error_code absent;
    cases.insert(cases.end(), fs::directory_iterator(outside_case_path("real"), absent), {});
    std::sort(cases.begin() + own, cases.end());
    return cases;
}

std::vector<fs::path> bellman_cases() {
    std::vector<fs::path> cases(fs::directory_iterator(data_path("bellman")), {});
    std::sort(cases.begin(), cases.end());
    if (const fs::path large = outside_case_path("bellman/sha256"); fs::exists(large)) cases.push_back(large);
    return cases;
}

std::vector<std::string> partition_suffixes(const fs::path& folder) {
    if (fs::exists(folder / "witness.wtns")) return {""};
    std::vector<std::string> suffixes;
    const auto next = [&] { return "-" + std::to_string(suffixes.size()); };
    while (fs::exists(folder / ("witness" + next() + ".wtns"))) suffixes.push_back(next());
    return suffixes;
}

ScratchFolder::ScratchFolder() {
    std::string name = fs::temp_directory_path() / "millrace-test-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
    path_ = name;
}

ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

std::string read_file(const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw std::runtime_error("cannot read " + path.string());
    std::ostringstream content;
    content << file.rdbuf();
    return content.str();
}

void write_file(const fs::path& path, const std::string& content) {
    std::ofstream file(path, std::ios::binary);
    if (!(file << content).flush()) throw std::runtime_error("cannot write " + path.string());
}

}  // namespace millrace::testing
