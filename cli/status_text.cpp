#include "cli/status_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/units.hpp"
#include "common/formats/json.hpp"

namespace millrace::cli {
namespace {

using namespace protocol;
using std::to_string;
using Row = std::vector<std::string>;

std::string table(const std::vector<Row>& rows) {
    std::vector<std::size_t> widths(rows.front().size());
    for (const Row& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], row[column].size());
    }
    std::string text;
    for (const Row& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column)
            text += fmt::format("{:<{}}  ", row[column], widths[column]);
        text.erase(text.find_last_not_of(' ') + 1) += '\n';
    }
    return text;
}

/// The values are JSON already.
std::string object(std::initializer_list<std::pair<std::string_view, std::string>> members) {
    Row parts;
    for (const auto& [name, value] : members) parts.push_back(fmt::format("\"{}\": {}", name, value));
    return fmt::format("{{{}}}", fmt::join(parts, ", "));
}

template <class Item>
std::string array(const std::vector<Item>& items, std::string (*item_to_json)(const Item&)) {
    Row parts;
    for (const Item& item : items) parts.push_back(item_to_json(item));
    return fmt::format("[{}]", fmt::join(parts, ", "));
}

std::string text_or_null(const std::string& text) { return text.empty() ? "null" : json_quoted(text); }

std::string node_or(NodeId node, const char* otherwise) { return node == any_node ? otherwise : to_string(node); }

std::string_view priority_name(Priority priority) { return priority_names.at(static_cast<std::size_t>(priority)); }

std::string node_to_json(const NodeStatus& node) {
    return object({{"node", node_or(node.node, "null")},
                   {"synthesising", to_string(node.synthesising)},
                   {"synthesis_limit", to_string(node.synthesis_limit)},
                   {"segments", to_string(node.segments)}});
}

std::string worker_to_json(const WorkerStatus& worker) {
    return object({{"role", json_quoted(role_name(worker.role))},
                   {"pid", to_string(worker.pid)},
                   {"state", json_quoted(worker.state)},
                   {"device", text_or_null(worker.device)},
                   {"description", text_or_null(worker.description)},
                   {"partitions", to_string(worker.partitions)},
                   {"completed", to_string(worker.completed)},
                   {"node", node_or(worker.node, "null")}});
}

std::string device_to_json(const DeviceStatus& device) {
    return object({{"device", json_quoted(device.device)},
                   {"quarantined", fmt::to_string(device.quarantined)},
                   {"recent_faults", to_string(device.recent_faults)},
                   {"last_fault", text_or_null(device.last_fault)}});
}

std::string circuit_to_json(const CircuitStatus& circuit) {
    return object({{"name", json_quoted(circuit.name)},
                   {"state", json_quoted(circuit.state)},
                   {"error", text_or_null(circuit.error)},
                   {"curve", json_quoted(curve_name(circuit.curve))},
                   {"wires", to_string(circuit.wires)},
                   {"publics", to_string(circuit.publics)},
                   {"domain_size", to_string(circuit.domain_size)},
                   {"key_sha256", json_quoted(circuit.key_sha256)},
                   {"has_r1cs", fmt::to_string(circuit.has_r1cs)},
                   {"priority", json_quoted(priority_name(circuit.priority))},
                   {"key_format", json_quoted(circuit.key_format == KeyFormat::zkey ? "zkey" : "params")},
                   {"witness_source",
                    circuit.source ? json_quoted(circuit.source->kind == WitnessSource::Kind::wasm ? "wasm" : "program")
                                   : "null"}});
}

}  // namespace

std::string status_to_text(const Status& status) {
    const Load& load = status.load;
    std::string text = table({
        {"coordinator", fmt::format("pid {}, version {}", status.coordinator_pid, status.coordinator_version)},
        {"jobs",
         fmt::format("{} unfinished, {} proved, {} failed", load.unfinished_jobs, load.proved_jobs, load.failed_jobs)},
        {"segments", fmt::format("{} of {} leased, {} each", load.leased_segments, load.segments,
                                 format_bytes(load.segment_bytes))},
        {"memory", fmt::format("{} of a budget of {}", format_bytes(load.used_bytes), format_bytes(load.budget_bytes))},
    });

    std::vector<Row> workers{{"WORKER", "PID", "NODE", "STATE", "PARTITIONS", "COMPLETED", "DEVICE"}};
    for (const WorkerStatus& worker : status.workers) {
        workers.push_back({std::string(role_name(worker.role)), to_string(worker.pid), node_or(worker.node, "any"),
                           worker.state, to_string(worker.partitions), to_string(worker.completed),
                           worker.device.empty() ? "" : fmt::format("{} ({})", worker.device, worker.description)});
    }
    std::vector<Row> nodes{{"NODE", "SYNTHESISING", "LIMIT", "SEGMENTS"}};
    for (const NodeStatus& node : status.nodes) {
        nodes.push_back({node_or(node.node, "any"), to_string(node.synthesising), to_string(node.synthesis_limit),
                         to_string(node.segments)});
    }
    text += "\n" + table(nodes) + "\n" + table(workers);
    for (const DeviceStatus& device : status.devices) {
        if (!device.quarantined && device.recent_faults == 0) continue;
        text += fmt::format("device {} {}: {}\n", device.device,
                            device.quarantined ? "is quarantined" : "failed lately", device.last_fault);
    }
    return status.circuits.empty() ? text : text + "\n" + circuits_to_table(status.circuits);
}

std::string status_to_json(const Status& status) {
    const Load& load = status.load;
    return object({
        {"coordinator",
         object({{"pid", to_string(status.coordinator_pid)}, {"version", json_quoted(status.coordinator_version)}})},
        {"workers", array(status.workers, worker_to_json)},
        {"devices", array(status.devices, device_to_json)},
        {"nodes", array(status.nodes, node_to_json)},
        {"circuits", circuits_to_json(status.circuits)},
        {"jobs", object({{"unfinished", to_string(load.unfinished_jobs)},
                         {"proved", to_string(load.proved_jobs)},
                         {"failed", to_string(load.failed_jobs)}})},
        {"segments", object({{"leased", to_string(load.leased_segments)},
                             {"total", to_string(load.segments)},
                             {"size_bytes", to_string(load.segment_bytes)}})},
        {"memory",
         object({{"used_bytes", to_string(load.used_bytes)}, {"budget_bytes", to_string(load.budget_bytes)}})},
    });
}

std::string circuits_to_table(const std::vector<CircuitStatus>& circuits) {
    std::vector<Row> rows{{"CIRCUIT", "CURVE", "WIRES", "DOMAIN", "KEY SHA-256", "PRIORITY", "STATE"}};
    for (const CircuitStatus& circuit : circuits) {
        rows.push_back({circuit.name, std::string(curve_name(circuit.curve)), to_string(circuit.wires),
                        to_string(circuit.domain_size), circuit.key_sha256.substr(0, 16),
                        std::string(priority_name(circuit.priority)),
                        circuit.error.empty() ? circuit.state : fmt::format("{}: {}", circuit.state, circuit.error)});
    }
    return table(rows);
}

std::string circuits_to_json(const std::vector<CircuitStatus>& circuits) { return array(circuits, circuit_to_json); }

}  // namespace millrace::cli
