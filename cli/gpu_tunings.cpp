#include "cli/gpu_tunings.hpp"

#include <sys/stat.h>
#include <unistd.h>
#include <yaml-cpp/yaml.h>
#include "common/base/log.hpp"
#include "common/base/printable.hpp"
#include "common/os/output_file.hpp"
#include "common/protocol/address.hpp"

namespace millrace::cli {
namespace {

std::filesystem::path path_in(const protocol::Address& cluster) {
    return std::filesystem::path(cluster.text()) / "gpu-tuning.yaml";
}

bool has_chosen_a_folder() {
    const char* folder = std::getenv("MILLRACE_DIR");
    return folder != nullptr && *folder != 0;
}

}  // namespace

std::filesystem::path own_tunings_path() {
    const protocol::Address system = protocol::Address::of_system();
    struct stat folder {};
    const bool is_the_services_user = ::stat(system.text().c_str(), &folder) == 0 && folder.st_uid == ::geteuid();
    return path_in(is_the_services_user && !has_chosen_a_folder() ? system : protocol::Address::to_serve());
}

GpuTunings read_gpu_tunings(const std::filesystem::path& path) {
    if (::access(path.c_str(), R_OK) != 0) {
        if (errno == ENOENT || errno == ENOTDIR) return {};
        fail_with_errno(Fault::input, "read", printable(path.string()));
    }
    try {
        const YAML::Node lines = YAML::LoadFile(path);
        GpuTunings tunings;
        if (lines.IsNull()) return tunings;
        for (const auto& [model, values] : lines.as<std::map<std::string, YAML::Node>>()) {
            tunings[model] = values.IsNull() ? "" : values.as<std::string>();
            std::erase(tunings[model], ' ');
        }
        return tunings;
    } catch (const std::exception& error) {
        fail(Fault::input, "{} must have a line 'MODEL: VALUES' for each GPU model ({}). Mend or remove it",
             printable(path.string()), printable(error.what()));
    }
}

void write_gpu_tunings(const std::filesystem::path& path, const GpuTunings& tunings) {
    std::error_code told_by_the_write;
    std::filesystem::create_directories(path.parent_path(), told_by_the_write);
    OutputFile file(path);
    file.write(YAML::Dump(YAML::Node(tunings)) + "\n");
    file.commit();
}

GpuTunings usable_gpu_tunings() {
    GpuTunings tunings;
    const auto add = [&](const std::filesystem::path& path) {
        try {
            tunings.merge(read_gpu_tunings(path));
        } catch (const Error& error) {
            log_warning("{}", error.what());
        }
    };
    const std::filesystem::path systems = path_in(protocol::Address::of_system());
    try {
        if (const std::filesystem::path own = own_tunings_path(); own != systems || has_chosen_a_folder()) add(own);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a user with no home has no folder, and can still prove.
    }
    if (!has_chosen_a_folder()) add(systems);
    return tunings;
}

}  // namespace millrace::cli
