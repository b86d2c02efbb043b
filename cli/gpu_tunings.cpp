#include "cli/gpu_tunings.hpp"

#include <unistd.h>
#include <yaml-cpp/yaml.h>
#include "common/base/printable.hpp"
#include "common/os/output_file.hpp"
#include "common/protocol/address.hpp"

namespace millrace::cli {

std::filesystem::path gpu_tunings_path() {
    return std::filesystem::path(protocol::Address::to_serve().text()) / "gpu-tuning.yaml";
}

GpuTunings read_gpu_tunings() {
    std::filesystem::path path;
    try {
        path = gpu_tunings_path();
    } catch (const Error&) {
        return {};  // A user with no home has no folder, and can still prove.
    }
    if (::access(path.c_str(), R_OK) != 0) return {};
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

void write_gpu_tunings(const GpuTunings& tunings) {
    const std::filesystem::path path = gpu_tunings_path();
    std::error_code told_by_the_write;
    std::filesystem::create_directories(path.parent_path(), told_by_the_write);
    OutputFile file(path);
    file.write(YAML::Dump(YAML::Node(tunings)) + "\n");
    file.commit();
}

}  // namespace millrace::cli
