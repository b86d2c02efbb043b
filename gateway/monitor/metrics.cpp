// Prometheus's text format. Names, labels and buckets are public: add, and never change.
#include "gateway/monitor/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/formats/text_encoding.hpp"

namespace millrace::gateway {
namespace {

using Labels = Exposition::Labels;

double in_seconds(timeline::Millis ms) { return static_cast<double>(ms) / 1000; }

/// One byte that is not UTF-8 would fail the whole scrape, and dropping it could make two series one.
std::string label_value(const std::string& text) {
    const bool is_utf8 = valid_utf8(text) == text;
    std::string escaped;
    for (const char each : text) {
        const auto byte = static_cast<unsigned char>(each);
        if (byte < 0x20 || (byte >= 0x80 && !is_utf8)) {
            escaped += fmt::format("\\\\x{:02x}", byte);
        } else {
            escaped.append(each == '"' || each == '\\' ? "\\" : "") += each;
        }
    }
    return escaped;
}

void expose_load(Exposition& out, const protocol::Status& status) {
    const protocol::Load& load = status.load;
    out.family("gauge", "build_info", "The coordinator's version.")
        .sample(1, {{"version", status.coordinator_version}});
    out.family("gauge", "health", "1 for the health that the cluster is in.");
    for (const char* health : {"healthy", "degraded", "unavailable"})
        out.sample(status.health.name() == health, {{"state", health}});
    out.family("gauge", "draining", "1 if the cluster refuses new jobs.").sample(status.state != "serving");
    out.family("gauge", "store_failing", "1 while the store cannot be written.").sample(!status.store_error.empty());
    out.family("gauge", "unfinished_jobs", "Jobs queued or running.").sample(load.unfinished_jobs);
    out.family("gauge", "unfinished_partitions", "Their partitions yet to be proved.")
        .sample(load.unfinished_partitions);
    out.family("counter", "jobs_total", "Jobs that ended. A cancelled job has failed.");
    out.sample(load.proved_jobs, {{"outcome", "proved"}});
    out.sample(load.failed_jobs, {{"outcome", "failed"}});
    out.family("gauge", "segments", "Segments in the pools.").sample(load.segments);
    out.family("gauge", "leased_segments", "Segments in use.").sample(load.leased_segments);
    out.family("gauge", "memory_used_bytes", "Memory counted against the budget.").sample(load.used_bytes);
    out.family("gauge", "memory_budget_bytes", "The memory budget.").sample(load.budget_bytes);
}

void expose_parts(Exposition& out, const protocol::Status& status) {
    out.family("gauge", "workers", "Workers by role and state.");
    for (const protocol::Role role : {protocol::Role::synth, protocol::Role::gpu}) {
        for (const char* state : {"starting", "idle", "busy", "draining", "drained", "quarantined", "exiting"}) {
            out.sample(std::count_if(status.workers.begin(), status.workers.end(),
                                     [&](const auto& worker) { return worker.role == role && worker.state == state; }),
                       {{"role", std::string(protocol::role_name(role))}, {"state", state}});
        }
    }
    out.family("gauge", "device_quarantined", "1 if the device gets no work because of its faults.");
    for (const auto& device : status.devices) out.sample(device.quarantined, {{"device", device.device}});
    out.family("gauge", "device_recent_faults", "Faults that count towards a quarantine.");
    for (const auto& device : status.devices) out.sample(device.recent_faults, {{"device", device.device}});
    out.family("gauge", "circuit_state", "1 for the state that the circuit is in.");
    for (const auto& circuit : status.circuits) {
        for (const char* state : {"loading", "ready", "evicted", "failed"})
            out.sample(circuit.state == state, {{"circuit", circuit.name}, {"state", state}});
    }
    const auto of_node = [](const protocol::NodeStatus& node) {
        return Labels{{"node", node.node == protocol::any_node ? "any" : std::to_string(node.node)}};
    };
    out.family("gauge", "synthesising", "Syntheses running on the node.");
    for (const auto& node : status.nodes) out.sample(node.synthesising, of_node(node));
    out.family("gauge", "synthesis_limit", "Syntheses allowed on the node.");
    for (const auto& node : status.nodes) out.sample(node.synthesis_limit, of_node(node));
}

/// Every host reports all of these, so a series for each host would grow with the square of their number.
void expose_farm(Exposition& out, const protocol::FarmStatus& farm) {
    const bool answers = farm.answers();
    out.family("gauge", "farm_database_up", "1 if the farm's database answers this host.").sample(answers);
    // A gap in the series is more truthful than stale figures.
    if (!answers) return;
    out.family("gauge", "farm_unfinished_jobs", "Jobs in the shared queue.").sample(farm.unfinished_jobs);
    out.family("gauge", "farm_unfinished_partitions", "Their partitions yet to be proved.")
        .sample(farm.unfinished_partitions);
    std::uint64_t claimed = 0;
    for (const auto& host : farm.hosts) claimed += host.claimed;
    out.family("gauge", "farm_claimed_partitions", "Those of them that hosts hold.").sample(claimed);
    out.family("gauge", "farm_hosts", "Hosts by state.");
    for (const char* state : {"serving", "draining", "stopping", "stopped", "lost"}) {
        out.sample(
            std::count_if(farm.hosts.begin(), farm.hosts.end(), [&](const auto& host) { return host.state == state; }),
            {{"state", state}});
    }
    out.family("gauge", "farm_lost_host", "1 for each host that fell silent without stopping.");
    for (const auto& host : farm.hosts) {
        if (host.state == "lost") out.sample(1, {{"id", host.id}, {"name", host.name}});
    }
}

void expose_timeline(Exposition& out, const timeline::Live& live) {
    out.family("counter", "device_partitions_total", "Partitions that the device worked through, retries included.");
    for (const auto& [name, device] : live.devices()) out.sample(device.partitions, {{"device", name}});
    out.family("counter", "device_seconds_total", "Time accounted for: busy time and idle time together.");
    for (const auto& [name, device] : live.devices()) out.sample(in_seconds(device.total.all_ms()), {{"device", name}});
    out.family("counter", "device_busy_seconds_total", "Time with a partition, by the worker's clock.");
    for (const auto& [name, device] : live.devices()) out.sample(in_seconds(device.total.busy_ms), {{"device", name}});
    out.family("counter", "device_kernel_seconds_total", "The part of the busy time spent in kernels.");
    for (const auto& [name, device] : live.devices())
        out.sample(in_seconds(device.total.kernel_ms), {{"device", name}});
    out.family("counter", "device_idle_seconds_total", "Time with no partition, by cause.");
    for (const auto& [name, device] : live.devices()) {
        for (std::size_t cause = 0; cause < timeline::cause_names.size(); ++cause) {
            out.sample(in_seconds(device.total.idle_ms[cause]),
                       {{"device", name}, {"cause", std::string(timeline::cause_names[cause])}});
        }
    }
    out.family("histogram", "phase_seconds", "Each phase's time for a partition, a key load or a job.");
    for (const auto& [phase, histogram] : live.phases()) {
        std::uint64_t count = 0;
        for (std::size_t bucket = 0; bucket < histogram.counts.size(); ++bucket) {
            const auto& bounds = timeline::Histogram::bounds_ms;
            const std::string bound = bucket < bounds.size() ? fmt::to_string(in_seconds(bounds[bucket])) : "+Inf";
            out.sample(count += histogram.counts[bucket], {{"phase", phase}, {"le", bound}}, "_bucket");
        }
        out.sample(in_seconds(histogram.total_ms), {{"phase", phase}}, "_sum");
        out.sample(count, {{"phase", phase}}, "_count");
    }
}

}  // namespace

Exposition& Exposition::family(std::string_view type, std::string_view name, std::string_view help) {
    name_ = fmt::format("millrace_{}", name);
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
    return *this;
}

void Exposition::sample(double value, const Labels& labels, std::string_view suffix) {
    std::vector<std::string> pairs;
    pairs.reserve(labels.size());
    for (const auto& [name, label] : labels) pairs.push_back(fmt::format("{}=\"{}\"", name, label_value(label)));
    const std::string braced = pairs.empty() ? "" : fmt::format("{{{}}}", fmt::join(pairs, ","));
    text += fmt::format("{}{}{} {}\n", name_, suffix, braced, value);
}

Exposition cluster_metrics(const protocol::Status& status, const Monitor& monitor) {
    Exposition out;
    expose_load(out, status);
    expose_parts(out, status);
    if (status.farm) expose_farm(out, *status.farm);
    monitor.read([&](const timeline::Live& live) { expose_timeline(out, live); });
    return out;
}

}  // namespace millrace::gateway
