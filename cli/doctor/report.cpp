#include "cli/doctor/report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/text_table.hpp"
#include "common/base/units.hpp"
#include "common/formats/json_output.hpp"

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

boost::json::value node_json(int node) { return value_if(node >= 0, node); }

}  // namespace

std::string as_text(const Report& report) {
    return fmt::format("{}\n{}\n{}\n{}", nodes_text(report.host), plan_text(report), bandwidth_text(report.bandwidths),
                       findings_text(report.findings));
}

std::string as_json(const Report& report) {
    const Host& host = report.host;
    using boost::json::object;
    const auto node = [](const Node& item) {
        return object{{"node", node_json(item.id)},
                      {"cores", item.cores.size()},
                      {"cpus", array_of(placement::cpus_of(item.cores))},
                      {"memory_bytes", item.memory_bytes}};
    };
    const auto device = [](const placement::ListedDevice& item) {
        return object{
            {"device", item.uuid}, {"pci_address", text_or_null(item.pci_address)}, {"node", node_json(item.node)}};
    };
    const auto line = [](const PlanLine& item) {
        return object{{"role", item.role},
                      {"device", text_or_null(item.device)},
                      {"processes", item.processes},
                      {"node", node_json(item.place.node)},
                      {"cpus", array_of(item.place.cpus)}};
    };
    const auto bandwidth = [](const Bandwidth& item) {
        return object{{"memory_node", node_json(item.memory_node)},
                      {"cpu_node", node_json(item.cpu_node)},
                      {"threads", item.threads},
                      {"one_thread_gb_per_s", item.one_thread_gb_per_s},
                      {"all_threads_gb_per_s", item.all_threads_gb_per_s}};
    };
    const auto finding = [](const Finding& item) {
        return object{{"check", item.check},
                      {"problem", item.problem},
                      {"fix", item.fix},
                      {"command", text_or_null(item.command)}};
    };
    const object memory{{"budget_bytes", host.budget_bytes},
                        {"available_bytes", host.available_bytes},
                        {"segment_bytes", host.segment_bytes},
                        {"huge_pages", report.huge_pages}};
    return json_line({{"nodes", array_of(host.topology.nodes, node)},
                      {"devices", array_of(host.gpus, device)},
                      {"plan", array_of(plan_lines(host), line)},
                      {"memory", memory},
                      {"bandwidth", array_of(report.bandwidths, bandwidth)},
                      {"findings", array_of(report.findings, finding)}});
}

}  // namespace millrace::doctor
