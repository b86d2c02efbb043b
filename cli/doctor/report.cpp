#include "cli/doctor/report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/text_table.hpp"
#include "common/base/units.hpp"
#include "common/formats/json.hpp"

namespace millrace::doctor {
namespace {

using cli::Row;
using placement::Node;
using placement::Place;

/// Processes that share a place.
struct PlanLine {
    std::string role;
    std::string device;
    unsigned processes = 1;
    Place place;
};

std::vector<PlanLine> plan_lines(const Host& host) {
    std::vector<PlanLine> lines{{"coordinator", "", 1, host.plan.coordinator}};
    for (std::size_t device = 0; device < host.plan.devices.size(); ++device) {
        for (const Place& place : host.plan.devices[device]) {
            lines.push_back({"gpu", host.gpus.empty() ? "cpu" : host.gpus[device].uuid, 1, place});
        }
    }
    for (const auto& group : host.plan.synthesis) lines.push_back({"synth", "", group.processes, group.place});
    return lines;
}

std::string node_text(int node) { return node < 0 ? "any" : std::to_string(node); }

std::string nodes_text(const Host& host) {
    std::vector<Row> rows{{"NODE", "CORES", "CPUS", "MEMORY", "GPUS"}};
    for (const Node& node : host.topology.nodes) {
        const auto gpus = std::count_if(host.gpus.begin(), host.gpus.end(), [&](const auto& gpu) {
            return gpu.node == node.id || host.topology.nodes.size() == 1;
        });
        rows.push_back({node_text(node.id), std::to_string(node.cores.size()),
                        node.cores.empty() ? "-" : format_cpu_list(placement::cpus_of(node.cores)),
                        format_bytes(node.memory_bytes), std::to_string(gpus)});
    }
    return "What Millrace may use\n" + cli::table(rows, "  ");
}

std::string plan_text(const Report& report) {
    const Host& host = report.host;
    std::vector<Row> rows{{"ROLE", "PROCESSES", "NODE", "CPUS", "DEVICE"}};
    for (const PlanLine& line : plan_lines(host)) {
        const bool spare = host.plan.spare && line.role == "synth";
        rows.push_back({line.role,
                        spare ? fmt::format("{} + 1 spare", line.processes - 1) : std::to_string(line.processes),
                        node_text(line.place.node), line.place.cpus.empty() ? "any" : format_cpu_list(line.place.cpus),
                        line.device});
    }
    return fmt::format(
        "What `millrace up` would start\n{}  Memory budget: {}, with {} available\n  Segments: {} each; huge pages: "
        "{}\n",
        cli::table(rows, "  "), format_bytes(host.budget_bytes), format_bytes(host.available_bytes),
        format_bytes(host.segment_bytes), report.huge_pages);
}

std::string bandwidth_text(const std::vector<Bandwidth>& bandwidths) {
    std::vector<Row> rows{{"MEMORY OF", "READ FROM", "ONE THREAD", "ALL CORES"}};
    for (const Bandwidth& reading : bandwidths) {
        rows.push_back({"node " + node_text(reading.memory_node),
                        fmt::format("node {} ({})", node_text(reading.cpu_node),
                                    reading.cpu_node == reading.memory_node ? "local" : "remote"),
                        fmt::format("{:.1f} GB/s", reading.one_thread_gb_per_s),
                        fmt::format("{:.1f} GB/s", reading.all_threads_gb_per_s)});
    }
    return "Memory bandwidth\n" + cli::table(rows, "  ");
}

std::string findings_text(const std::vector<Finding>& findings) {
    std::string text = findings.empty() ? "Nothing to fix.\n" : "To fix\n";
    for (const Finding& finding : findings) {
        text += fmt::format("  - {}\n    {}\n", finding.problem, finding.fix);
        if (!finding.command.empty()) text += fmt::format("      {}\n", finding.command);
    }
    return text;
}

std::string node_json(int node) { return node < 0 ? "null" : std::to_string(node); }
std::string text_json(const std::string& text) { return text.empty() ? "null" : json_quoted(text); }

/// A member whose value is an array, with an item on each line.
template <class Item, class Format>
std::string array_json(const char* name, const std::vector<Item>& items, Format format) {
    std::string text;
    for (const Item& item : items) text += (text.empty() ? "\n    " : ",\n    ") + format(item);
    return fmt::format("  \"{}\": [{}{}]", name, text, items.empty() ? "" : "\n  ");
}

}  // namespace

std::string as_text(const Report& report) {
    return fmt::format("{}\n{}\n{}\n{}", nodes_text(report.host), plan_text(report), bandwidth_text(report.bandwidths),
                       findings_text(report.findings));
}

std::string as_json(const Report& report) {
    const Host& host = report.host;
    const auto node = [](const Node& item) {
        return fmt::format(R"({{"node": {}, "cores": {}, "cpus": [{}], "memory_bytes": {}}})", node_json(item.id),
                           item.cores.size(), fmt::join(placement::cpus_of(item.cores), ", "), item.memory_bytes);
    };
    const auto device = [](const placement::ListedDevice& item) {
        return fmt::format(R"({{"device": {}, "pci_address": {}, "node": {}}})", json_quoted(item.uuid),
                           text_json(item.pci_address), node_json(item.node));
    };
    const auto line = [](const PlanLine& item) {
        return fmt::format(R"({{"role": "{}", "device": {}, "processes": {}, "node": {}, "cpus": [{}]}})", item.role,
                           text_json(item.device), item.processes, node_json(item.place.node),
                           fmt::join(item.place.cpus, ", "));
    };
    const auto bandwidth = [](const Bandwidth& item) {
        return fmt::format(
            R"({{"memory_node": {}, "cpu_node": {}, "threads": {}, "one_thread_gb_per_s": {:.2f}, "all_threads_gb_per_s": {:.2f}}})",
            node_json(item.memory_node), node_json(item.cpu_node), item.threads, item.one_thread_gb_per_s,
            item.all_threads_gb_per_s);
    };
    const auto finding = [](const Finding& item) {
        return fmt::format(R"({{"check": "{}", "problem": {}, "fix": {}, "command": {}}})", item.check,
                           json_quoted(item.problem), json_quoted(item.fix), text_json(item.command));
    };
    const Row members{
        array_json("nodes", host.topology.nodes, node),
        array_json("devices", host.gpus, device),
        array_json("plan", plan_lines(host), line),
        fmt::format(
            R"(  "memory": {{"budget_bytes": {}, "available_bytes": {}, "segment_bytes": {}, "huge_pages": "{}"}})",
            host.budget_bytes, host.available_bytes, host.segment_bytes, report.huge_pages),
        array_json("bandwidth", report.bandwidths, bandwidth),
        array_json("findings", report.findings, finding)};
    return fmt::format("{{\n{}\n}}\n", fmt::join(members, ",\n"));
}

}  // namespace millrace::doctor
