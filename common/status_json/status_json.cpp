#include "common/status_json/status_json.hpp"

#include <fmt/format.h>

#include "common/formats/json.hpp"

namespace millrace {
namespace {

using namespace protocol;
using std::to_string;

std::string text_or_null(const std::string& text) { return text.empty() ? "null" : json_quoted(text); }

std::string node_or_null(NodeId node) { return node == any_node ? "null" : to_string(node); }

std::string time_or_null(std::optional<std::int64_t> ms) { return ms ? to_string(*ms) : "null"; }

std::string_view priority_name(Priority priority) { return priority_names.at(static_cast<std::size_t>(priority)); }

std::string node_to_json(const NodeStatus& node) {
    return json_object({{"node", node_or_null(node.node)},
                        {"synthesising", to_string(node.synthesising)},
                        {"synthesis_limit", to_string(node.synthesis_limit)},
                        {"segments", to_string(node.segments)}});
}

std::string worker_to_json(const WorkerStatus& worker) {
    return json_object({{"role", json_quoted(role_name(worker.role))},
                        {"pid", to_string(worker.pid)},
                        {"state", json_quoted(worker.state)},
                        {"device", text_or_null(worker.device)},
                        {"description", text_or_null(worker.description)},
                        {"partitions", to_string(worker.partitions)},
                        {"completed", to_string(worker.completed)},
                        {"node", node_or_null(worker.node)}});
}

std::string device_to_json(const DeviceStatus& device) {
    return json_object({{"device", json_quoted(device.device)},
                        {"quarantined", fmt::to_string(device.quarantined)},
                        {"recent_faults", to_string(device.recent_faults)},
                        {"last_fault", text_or_null(device.last_fault)}});
}

std::string circuit_to_json(const CircuitStatus& circuit) {
    std::vector<std::string> changed;
    for (const FileOrigin& origin : circuit.origins) {
        if (origin.has_changed()) changed.push_back(origin.path);
    }
    return json_object(
        {{"name", json_quoted(circuit.name)},
         {"state", json_quoted(circuit.state)},
         {"error", text_or_null(circuit.error)},
         {"curve", json_quoted(curve_name(circuit.curve))},
         {"wires", to_string(is_setup(circuit.key_format) ? 0 : circuit.wires)},
         {"publics", to_string(circuit.publics)},
         {"domain_size", to_string(circuit.domain_size)},
         {"points", is_setup(circuit.key_format) ? to_string(circuit.wires) : "null"},
         {"key_sha256", json_quoted(circuit.key_sha256)},
         {"has_r1cs", fmt::to_string(circuit.has_r1cs)},
         {"priority", json_quoted(priority_name(circuit.priority))},
         {"key_format", json_quoted(key_format_name(circuit.key_format))},
         {"witness_source", circuit.source
                                ? json_quoted(circuit.source->kind == WitnessSource::Kind::wasm ? "wasm" : "program")
                                : "null"},
         {"filecoin", text_or_null(circuit.filecoin)},
         {"changed_files", json_array(changed, json_quoted)}});
}

std::string host_to_json(const HostStatus& host) {
    return json_object({{"id", json_quoted(host.id)},
                        {"name", json_quoted(host.name)},
                        {"version", json_quoted(host.version)},
                        {"state", json_quoted(host.state)},
                        {"silent_ms", to_string(host.silent_ms)},
                        {"devices", json_array(host.devices, json_quoted)},
                        {"circuits", json_array(host.circuits, json_quoted)},
                        {"claimed", to_string(host.claimed)},
                        {"proved", to_string(host.proved)}});
}

std::string farm_to_json(const FarmStatus& farm) {
    return json_object({{"host", json_quoted(farm.host)},
                        {"error", text_or_null(farm.error)},
                        {"unfinished_jobs", to_string(farm.unfinished_jobs)},
                        {"unfinished_partitions", to_string(farm.unfinished_partitions)},
                        {"hosts", json_array(farm.hosts, host_to_json)}});
}

}  // namespace

std::string status_to_json(const Status& status) {
    const Load& load = status.load;
    return json_object({
        {"coordinator", json_object({{"pid", to_string(status.coordinator_pid)},
                                     {"version", json_quoted(status.coordinator_version)}})},
        {"state", json_quoted(status.state)},
        {"store_error", text_or_null(status.store_error)},
        {"waiting_for", text_or_null(status.waiting_for)},
        {"workers", json_array(status.workers, worker_to_json)},
        {"devices", json_array(status.devices, device_to_json)},
        {"nodes", json_array(status.nodes, node_to_json)},
        {"circuits", circuits_to_json(status.circuits)},
        {"jobs", json_object({{"unfinished", to_string(load.unfinished_jobs)},
                              {"proved", to_string(load.proved_jobs)},
                              {"failed", to_string(load.failed_jobs)},
                              {"unfinished_partitions", to_string(load.unfinished_partitions)}})},
        {"segments", json_object({{"leased", to_string(load.leased_segments)},
                                  {"total", to_string(load.segments)},
                                  {"size_bytes", to_string(load.segment_bytes)}})},
        {"memory",
         json_object({{"used_bytes", to_string(load.used_bytes)}, {"budget_bytes", to_string(load.budget_bytes)}})},
        {"farm", status.farm ? farm_to_json(*status.farm) : "null"},
    });
}

std::string circuits_to_json(const std::vector<CircuitStatus>& circuits) {
    return json_array(circuits, circuit_to_json);
}

std::string job_to_json(const JobSummary& job) {
    // A token's number is past what JavaScript and jq keep exactly.
    const bool by_token = (job.user & token_user) != 0;
    return json_object(
        {{"job", json_quoted(job.job)},
         {"uid", by_token ? "null" : to_string(job.user)},
         {"token", by_token ? json_quoted(fmt::format("{:016x}", job.user)) : "null"},
         {"circuit", json_quoted(job.circuit)},
         {"priority", json_quoted(priority_name(job.priority))},
         {"state", json_quoted(job.state)},
         {"partitions", to_string(job.partitions)},
         {"proved", to_string(job.proved)},
         {"submitted_ms", to_string(job.submitted_ms)},
         {"deadline_ms", time_or_null(job.deadline_ms)},
         {"ended_ms", time_or_null(job.ended_ms)},
         {"error", job.failure ? error_to_json(job_error_code(*job.failure), job.failure->message) : "null"}});
}

std::string jobs_to_json(const std::vector<JobSummary>& jobs) { return json_array(jobs, job_to_json); }

std::string_view key_format_name(KeyFormat format) {
    return std::array{"zkey", "params", "ptau", "blobs"}.at(static_cast<std::size_t>(format));
}

std::string_view job_error_code(const Failure& failure) {
    if (failure.reason == Reason::cancelled) return "cancelled";
    if (failure.reason == Reason::restarted) return "restarted";
    return failure.fault == Fault::input ? "bad_input" : "job_failed";
}

std::string error_to_json(std::string_view code, std::string_view message) {
    return json_object({{"code", json_quoted(code)}, {"message", json_quoted(message)}});
}

std::string json_object(std::initializer_list<std::pair<std::string_view, std::string>> members) {
    return "{" +
           json_list(members,
                     [](const auto& member) { return fmt::format("\"{}\": {}", member.first, member.second); }) +
           "}";
}

}  // namespace millrace
