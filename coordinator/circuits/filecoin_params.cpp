#include "coordinator/circuits/filecoin_params.hpp"

#include <sys/stat.h>

#include <filesystem>

#include "common/base/printable.hpp"

namespace millrace::coordinator {

std::optional<std::string> filecoin_key_path(const std::string& folder, const std::string& circuit_name) {
    const auto shape = folder.empty() ? std::nullopt : filecoin::Shape::named(circuit_name);
    if (!shape || shape->id() != circuit_name) return std::nullopt;
    return std::filesystem::path(folder) / shape->key_file_name();
}

std::string folder_stamp_of(const std::string& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) return "";
    return fmt::format("{}-{}-{}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

CircuitFiles inspect_filecoin_key(const std::string& path, const std::string& id) {
    if (std::error_code error; !std::filesystem::is_regular_file(path, error)) {
        protocol::refuse(
            Fault::job, protocol::Reason::no_such_circuit,
            "there is no circuit named '{}', and the cluster finds no key for it in filecoin_params: {}: {}", id,
            printable(path), error ? error.message() : "it is not a file");
    }
    // The stamp comes first, so that a file that is replaced meanwhile is read again.
    std::string stamp = folder_stamp_of(path);
    std::vector<Descriptor> key;
    key.push_back(open_input(path));
    CircuitFiles files = CircuitFiles::inspect({.key_name = path, .filecoin = id}, key);
    files.folder_stamp = std::move(stamp);
    return files;
}

}  // namespace millrace::coordinator
