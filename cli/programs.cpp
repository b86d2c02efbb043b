#include "cli/programs.hpp"

namespace millrace::cli {

using namespace protocol;

namespace {

ChildProcess::Command command(const char* program, const Launch& launch, int log) {
    static const std::filesystem::path folder = own_folder();
    return {.program = folder / program, .arguments = launch.arguments(), .descriptors = {-1, -1, log}};
}

}  // namespace

Config ClusterFlags::resolve() const {
    Config resolved = load_config(config);
    if (!backend.empty()) resolved.backend = backend;
    if (!vectors.empty()) resolved.packed_vectors = vectors == "packed";
    if (threads != 0) resolved.threads = threads;
    return resolved;
}

Launch make_launch(Address address, const Config& config, std::uint64_t default_segment_bytes) {
    return {.address = std::move(address),
            .threads = config.threads.value_or(0),
            .budget_bytes = config.memory_budget_bytes.value_or(0),
            .segment_bytes = config.segment_bytes.value_or(default_segment_bytes),
            .packed = config.packed_vectors,
            .backend = config.backend,
            .pin_segments = config.pin_segments,
            .device_timeout_s = config.device_timeout_s,
            .huge_pages = config.huge_pages,
            .witness_memory_bytes = config.witness_memory_bytes,
            .witness_timeout_s = config.witness_timeout_s};
}

ChildProcess::Command coordinator_command(const Launch& launch, const Listeners& listeners, int log) {
    ChildProcess::Command result = command(coordinator_program, launch, log);
    result.descriptors.resize(orders_descriptor + 1);
    result.descriptors[requests_descriptor] = listeners.requests().get();
    result.descriptors[orders_descriptor] = listeners.orders().get();
    return result;
}

ChildProcess::Command synth_command(const Launch& launch, int log) { return command("millrace-synth", launch, log); }

ChildProcess::Command gpu_command(const Launch& launch, int log) { return command("millrace-gpu", launch, log); }

}  // namespace millrace::cli
