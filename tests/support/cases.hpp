#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace millrace::testing {

/// A path under tests/data, or under MILLRACE_TEST_DATA if that is set.
std::filesystem::path data_path(const std::string& relative);

/// A path under the optional folder of other projects' cases: MILLRACE_CASES, or ../shared/cases. It may not exist.
std::filesystem::path outside_case_path(const std::string& relative);

/// Every folder with circuit.zkey, witness.wtns, vkey.json, public.json and proof_r0_s0.json: our own edge cases,
/// then the outside ones that are present.
std::vector<std::filesystem::path> proving_cases();

/// Every folder of bellperson's vectors: circuit.params, circuit.vk, circuit.r1cs, rs.json and more.
std::vector<std::filesystem::path> bellman_cases();

/// What follows "witness", "public" and "proof" in the names of such a folder's files, for each partition.
std::vector<std::string> partition_suffixes(const std::filesystem::path& folder);

/// A new private folder, removed with its contents at the end of the scope.
class ScratchFolder {
public:
    ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

private:
    std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, const std::string& content);

}  // namespace millrace::testing
