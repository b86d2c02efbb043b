#include "common/status_json/status_json.hpp"

#include <fmt/format.h>

#include "common/formats/format_table.hpp"
#include "common/formats/json_output.hpp"

namespace millrace {
namespace {

using namespace protocol;

boost::json::value node_or_null(NodeId node) { return value_if(node != any_node, node); }

std::string_view priority_name(Priority priority) { return priority_names.at(static_cast<std::size_t>(priority)); }

boost::json::value node_to_json(const NodeStatus& node) {
    return {{"node", node_or_null(node.node)},
            {"synthesising", node.synthesising},
            {"synthesis_limit", node.synthesis_limit},
            {"segments", node.segments}};
}

boost::json::value worker_to_json(const WorkerStatus& worker) {
    return {{"role", role_name(worker.role)},
            {"pid", worker.pid},
            {"state", worker.state},
            {"device", text_or_null(worker.device)},
            {"description", text_or_null(worker.description)},
            {"partitions", worker.partitions},
            {"completed", worker.completed},
            {"node", node_or_null(worker.node)}};
}

boost::json::value device_to_json(const DeviceStatus& device) {
    return {{"device", device.device},
            {"quarantined", device.quarantined},
            {"recent_faults", device.recent_faults},
            {"last_fault", text_or_null(device.last_fault)}};
}

boost::json::value circuit_to_json(const CircuitStatus& circuit) {
    const auto* setup = std::get_if<KzgShape>(&circuit.shape);
    const Groth16Shape key = setup != nullptr ? Groth16Shape{setup->curve} : std::get<Groth16Shape>(circuit.shape);
    std::vector<std::string> changed;
    for (const FileOrigin& origin : circuit.origins) {
        if (origin.has_changed()) changed.push_back(origin.path);
    }
    const bool is_wasm = circuit.source && circuit.source->kind == WitnessSource::Kind::wasm;
    return {{"name", circuit.name},
            {"state", circuit.state},
            {"error", text_or_null(circuit.error)},
            {"curve", curve_name(key.curve)},
            {"wires", key.wires},
            {"publics", key.publics},
            {"domain_size", key.domain_size},
            {"points", value_if(setup != nullptr, setup != nullptr ? setup->points : 0)},
            {"key_sha256", circuit.key_sha256},
            {"has_r1cs", circuit.has_r1cs},
            {"priority", priority_name(circuit.priority)},
            {"key_format", format_of(circuit.key_format).name},
            {"witness_source", value_if(circuit.source.has_value(), is_wasm ? "wasm" : "program")},
            {"filecoin", text_or_null(circuit.filecoin)},
            {"changed_files", array_of(changed)}};
}

boost::json::value problem_to_json(const Problem& problem) {
    return {{"fatal", problem.is_fatal}, {"message", problem.text()}};
}

boost::json::value event_to_json(const ClusterEvent& event) {
    return {{"time_ms", event.time_ms},
            {"kind", event_kind_names.at(static_cast<std::size_t>(event.kind))},
            {"message", event.text}};
}

boost::json::value host_to_json(const HostStatus& host) {
    return {{"id", host.id},
            {"name", host.name},
            {"version", host.version},
            {"state", host.state},
            {"silent_ms", host.silent_ms},
            {"devices", array_of(host.devices)},
            {"circuits", array_of(host.circuits)},
            {"claimed", host.claimed},
            {"proved", host.proved}};
}

boost::json::value farm_to_json(const FarmStatus& farm) {
    return {{"host", farm.host},
            {"error", text_or_null(farm.error)},
            {"unfinished_jobs", farm.unfinished_jobs},
            {"unfinished_partitions", farm.unfinished_partitions},
            {"proved_jobs", farm.ended.proved},
            {"failed_jobs", farm.ended.failed},
            {"hosts", array_of(farm.hosts, host_to_json)}};
}

}  // namespace

boost::json::value status_to_json(const Status& status) {
    const Load& load = status.load;
    return {
        {"coordinator", {{"pid", status.coordinator_pid}, {"version", status.coordinator_version}}},
        {"state", status.state},
        {"health", status.health.name()},
        {"problems", array_of(status.health.problems, problem_to_json)},
        {"ready", status.health.is_ready()},
        {"events", array_of(status.events, event_to_json)},
        {"store_error", text_or_null(status.store_error)},
        {"waiting_for", text_or_null(status.waiting_for)},
        {"workers", array_of(status.workers, worker_to_json)},
        {"devices", array_of(status.devices, device_to_json)},
        {"nodes", array_of(status.nodes, node_to_json)},
        {"circuits", circuits_to_json(status.circuits)},
        {"jobs",
         {{"unfinished", load.unfinished_jobs},
          {"proved", status.ended.proved},
          {"failed", status.ended.failed},
          {"unfinished_partitions", load.unfinished_partitions}}},
        {"segments", {{"leased", load.leased_segments}, {"total", load.segments}, {"size_bytes", load.segment_bytes}}},
        {"memory", {{"used_bytes", load.used_bytes}, {"budget_bytes", load.budget_bytes}}},
        {"farm", status.farm ? farm_to_json(*status.farm) : nullptr},
    };
}

boost::json::value circuits_to_json(const std::vector<CircuitStatus>& circuits) {
    return array_of(circuits, circuit_to_json);
}

boost::json::value job_to_json(const JobSummary& job) {
    // A token's number is past what JavaScript and jq keep exactly.
    const bool by_token = (job.user & token_user) != 0;
    return {{"job", job.job},
            {"uid", value_if(!by_token, job.user)},
            {"token", value_if(by_token, fmt::format("{:016x}", job.user))},
            {"circuit", job.circuit},
            {"key_sha256", text_or_null(job.key_sha256)},
            {"priority", priority_name(job.priority)},
            {"state", job.state},
            {"partitions", job.partitions},
            {"proved", job.proved},
            {"submitted_ms", job.submitted_ms},
            {"deadline_ms", or_null(job.deadline_ms)},
            {"ended_ms", or_null(job.ended_ms)},
            {"error", job.failure ? error_to_json(job_error_code(*job.failure), job.failure->message) : nullptr}};
}

boost::json::value jobs_to_json(const std::vector<JobSummary>& jobs) { return array_of(jobs, job_to_json); }

std::string_view job_error_code(const Failure& failure) {
    if (failure.reason == Reason::cancelled) return "cancelled";
    if (failure.reason == Reason::restarted) return "restarted";
    return failure.fault == Fault::input ? "bad_input" : "job_failed";
}

boost::json::value error_to_json(std::string_view code, std::string_view message) {
    return {{"code", code}, {"message", message}};
}

}  // namespace millrace
