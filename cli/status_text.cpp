#include "cli/status_text.hpp"

#include <fmt/format.h>
#include <pwd.h>

#include <algorithm>
#include <ctime>
#include <map>

#include "cli/text_table.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/formats/format_table.hpp"
#include "common/status_json/status_json.hpp"

namespace millrace::cli {
namespace {

using namespace protocol;
using std::to_string;

std::string node_or(NodeId node, const char* otherwise) { return node == any_node ? otherwise : to_string(node); }

std::string_view priority_name(Priority priority) { return priority_names.at(static_cast<std::size_t>(priority)); }

std::string user_name(UserId user) {
    if (user >= token_user) return fmt::format("token {:016x}", user);
    const passwd* entry = ::getpwuid(static_cast<uid_t>(user));
    return entry != nullptr ? printable(entry->pw_name) : to_string(user);
}

/// Local time.
std::string time_text(std::optional<std::int64_t> ms) {
    if (!ms) return "-";
    const std::time_t seconds = *ms / 1000;
    std::tm parts{};
    std::array<char, 64> text{};
    ::localtime_r(&seconds, &parts);
    return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &parts)};
}

std::string proved_text(const JobSummary& job) { return fmt::format("{}/{}", job.proved, job.partitions); }

std::string age_text(std::uint64_t ms) {
    const std::uint64_t seconds = ms / 1000;
    if (seconds < 120) return fmt::format("{} s ago", seconds);
    return seconds < 7200 ? fmt::format("{} min ago", seconds / 60) : fmt::format("{} h ago", seconds / 3600);
}

/// Some terminals also obey U+0080 to U+009F, which `printable` passes.
std::string foreign_text(const std::string& raw) {
    std::string text = printable(raw);
    for (std::size_t at = 0; (at = text.find('\xc2', at)) != std::string::npos; ++at) {
        const auto code = static_cast<unsigned char>(text[at + 1]);
        if (code >= 0x80 && code < 0xa0) text.replace(at, 2, fmt::format("\\xc2\\x{:02x}", code));
    }
    return text;
}

std::string events_to_table(std::span<const ClusterEvent> events) {
    constexpr std::size_t shown = 8;
    std::vector<Row> rows{{"TIME", "RECENT EVENT"}};
    for (const ClusterEvent& event : events.last(std::min(shown, events.size())))
        rows.push_back({time_text(event.time_ms), foreign_text(event.text)});
    return table(rows);
}

std::string farm_to_text(const FarmStatus& farm) {
    const bool is_away = !farm.error.empty();
    if (farm.hosts.empty()) return is_away ? "" : "waiting for the farm's database\n";

    std::vector<Row> hosts{{"HOST", "ID", "STATE", "HEARD", "VERSION", "DEVICES", "CLAIMED", "PROVED", "CIRCUITS"}};
    for (const HostStatus& host : farm.hosts) {
        hosts.push_back({foreign_text(host.name) + (host.id == farm.host ? " (this)" : ""), foreign_text(host.id),
                         foreign_text(host.state), is_away ? "-" : age_text(host.silent_ms), foreign_text(host.version),
                         to_string(host.devices.size()), to_string(host.claimed), to_string(host.proved),
                         foreign_text(fmt::to_string(fmt::join(host.circuits, " ")))});
    }
    return fmt::format("the farm{}: {} jobs unfinished, {} partitions to prove; {} jobs proved, {} failed\n{}",
                       is_away ? " as last seen" : "", farm.unfinished_jobs, farm.unfinished_partitions,
                       farm.ended.proved, farm.ended.failed, table(hosts));
}

}  // namespace

std::string status_to_text(const Status& status) {
    const Load& load = status.load;
    std::string text = table({
        {"health", std::string(status.health.name())},
        {"coordinator",
         fmt::format("{}, pid {}, version {}", status.state, status.coordinator_pid, status.coordinator_version)},
        {"jobs", fmt::format("{} unfinished, {} proved, {} failed", load.unfinished_jobs, status.ended.proved,
                             status.ended.failed)},
        {"segments", fmt::format("{} of {} leased, {} each", load.leased_segments, load.segments,
                                 format_bytes(load.segment_bytes))},
        {"memory", fmt::format("{} of a budget of {}", format_bytes(load.used_bytes), format_bytes(load.budget_bytes))},
    });

    for (const Problem& problem : status.health.problems) text += foreign_text(problem.text()) + "\n";
    if (status.farm) text += "\n" + farm_to_text(*status.farm);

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
    if (!status.circuits.empty()) text += "\n" + circuits_to_table(status.circuits);
    return status.events.empty() ? text : text + "\n" + events_to_table(status.events);
}

std::string circuits_to_table(const std::vector<CircuitStatus>& circuits) {
    std::string notes;
    std::vector<Row> rows{{"CIRCUIT", "CURVE", "WIRES", "DOMAIN", "KEY SHA-256", "PRIORITY", "STATE"}};
    for (const CircuitStatus& circuit : circuits) {
        const auto* key = std::get_if<Groth16Shape>(&circuit.shape);
        rows.push_back(
            {circuit.name, std::string(curve_name(curve_of(circuit.shape))),
             key != nullptr ? to_string(key->wires)
                            : fmt::format("{} points", std::get<KzgShape>(circuit.shape).points),
             key != nullptr ? to_string(key->domain_size) : fmt::format("{} setup", format_of(circuit.key_format).name),
             circuit.key_sha256.substr(0, 16), std::string(priority_name(circuit.priority)),
             circuit.error.empty() ? circuit.state : fmt::format("{}: {}", circuit.state, circuit.error)});
        for (const FileOrigin& origin : circuit.origins) {
            if (!origin.has_changed()) continue;
            notes += fmt::format("{} has changed since circuit '{}' was added. To use it, add the circuit again\n",
                                 foreign_text(origin.path), circuit.name);
        }
    }
    return table(rows) + notes;
}

std::string jobs_to_table(const std::vector<JobSummary>& jobs) {
    std::vector<Row> rows{
        {"JOB", "USER", "CIRCUIT", "PRIORITY", "STATE", "PROVED", "SUBMITTED", "DEADLINE", "KEY", "REASON"}};
    // Looking a user up may mean asking a directory server.
    std::map<UserId, std::string> users;
    for (const JobSummary& job : jobs) {
        if (!users.contains(job.user)) users[job.user] = user_name(job.user);
        rows.push_back({job.job, users[job.user], foreign_text(job.circuit), std::string(priority_name(job.priority)),
                        job.state, proved_text(job), time_text(job.submitted_ms), time_text(job.deadline_ms),
                        job.key_sha256.empty() ? "-" : foreign_text(job.key_sha256.substr(0, 8)),
                        job.failure ? foreign_text(job.failure->message) : ""});
    }
    return table(rows);
}

std::string job_to_text(const JobSummary& job) {
    std::vector<Row> rows{{"job", job.job},
                          {"user", user_name(job.user)},
                          {"circuit", foreign_text(job.circuit)},
                          {"key", job.key_sha256.empty() ? "-" : foreign_text(job.key_sha256)},
                          {"priority", std::string(priority_name(job.priority))},
                          {"state", job.state},
                          {"proved", proved_text(job)},
                          {"submitted", time_text(job.submitted_ms)},
                          {"deadline", time_text(job.deadline_ms)},
                          {"ended", time_text(job.ended_ms)}};
    if (job.failure && !job.failure->message.empty()) rows.push_back({"error", foreign_text(job.failure->message)});
    return table(rows);
}

std::string changes_to_text(const Reloaded& changes) {
    std::vector<Row> rows{{"KEY", "CHANGE"}};
    for (const std::string& key : changes.applied) rows.push_back({key, "applied"});
    for (const std::string& key : changes.need_restart) rows.push_back({key, "needs a restart"});
    for (const CircuitChange& circuit : changes.circuits) rows.push_back({"circuit " + circuit.name, circuit.change});
    return rows.size() == 1 ? "nothing has changed\n" : table(rows);
}

}  // namespace millrace::cli
