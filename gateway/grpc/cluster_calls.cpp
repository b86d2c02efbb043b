#include "gateway/grpc/cluster_calls.hpp"

#include <set>

#include "common/filecoin/shape.hpp"
#include "common/formats/text_encoding.hpp"

namespace millrace::rpc {
namespace {

using cuzk::v1::SRSStatus;

/// cuzk's names for its queues, in the order of `filecoin::Kind`.
constexpr std::array queue_names{"porep-c2", "snap-update", "window-post", "winning-post"};

const Caller::Clock::time_point process_start = Caller::Clock::now();

std::uint64_t ms_since(Caller::Clock::time_point start) {
    return std::chrono::duration_cast<std::chrono::milliseconds>(Caller::Clock::now() - start).count();
}

/// One of Filecoin's circuits has no file but its key.
std::uint64_t key_file_bytes(const protocol::CircuitStatus& circuit) {
    return circuit.origins.empty() ? 0 : circuit.origins.front().size_bytes;
}

struct JobCounts {
    std::uint32_t queued = 0, running = 0;
};

/// The caller's unfinished jobs, by their circuit's name.
std::map<std::string, JobCounts> count_jobs(const Caller& caller) {
    std::map<std::string, JobCounts> counts;
    client::Client coordinator = caller.connect();
    for (protocol::ListJobs page{.limit = protocol::max_listed_jobs};;) {
        const auto jobs = coordinator.list_jobs(page);
        for (const protocol::JobSummary& job : jobs)
            ++(job.state == "running" ? counts[job.circuit].running : counts[job.circuit].queued);
        if (jobs.size() < page.limit) return counts;
        page.before = jobs.back().job;
    }
}

void add_devices(cuzk::v1::GetStatusResponse& reply, const protocol::Status& status) {
    std::set<std::string> seen;
    for (const protocol::WorkerStatus& worker : status.workers) {
        if (worker.role != protocol::Role::gpu || worker.device.empty() || !seen.insert(worker.device).second) continue;
        cuzk::v1::GPUStatus& gpu = *reply.add_gpus();
        gpu.set_ordinal(seen.size() - 1);
        gpu.set_name(valid_utf8(worker.description));
    }
}

}  // namespace

cuzk::v1::GetStatusResponse describe_cluster(const Caller& caller) {
    const protocol::Status status = caller.status();
    auto counts = count_jobs(caller);
    cuzk::v1::GetStatusResponse reply;
    add_devices(reply, status);
    for (const char* name : queue_names) reply.add_queues()->set_proof_kind(name);
    for (const protocol::CircuitStatus& circuit : status.circuits) {
        if (circuit.filecoin.empty()) continue;
        const JobCounts jobs = counts[circuit.name];
        SRSStatus& key = *reply.add_loaded_srs();
        key.set_circuit_id(circuit.filecoin);
        key.set_tier(circuit.state == "ready"     ? SRSStatus::HOT
                     : circuit.state == "loading" ? SRSStatus::WARM
                                                  : SRSStatus::COLD);
        key.set_size_bytes(key_file_bytes(circuit));
        key.set_ref_count(jobs.running);
        cuzk::v1::QueueStatus& queue =
            *reply.mutable_queues(static_cast<int>(filecoin::Shape::parse(circuit.filecoin).kind));
        queue.set_pending(queue.pending() + jobs.queued);
        queue.set_in_progress(queue.in_progress() + jobs.running);
    }
    reply.set_total_proofs_completed(status.load.proved_jobs);
    reply.set_total_proofs_failed(status.load.failed_jobs);
    reply.set_uptime_seconds(ms_since(process_start) / 1000);
    reply.set_pinned_memory_bytes(status.load.used_bytes);
    reply.set_pinned_memory_limit_bytes(status.load.budget_bytes);
    return reply;
}

cuzk::v1::PreloadSrsResponse preload_key(const Caller& caller, const std::string& circuit_id) {
    const auto start = Caller::Clock::now();
    const std::string id = filecoin::Shape::parse(circuit_id).id();
    const protocol::Status before = caller.status();
    const protocol::CircuitStatus* known = find_circuit(before, id);
    const std::string name = caller.circuit_for(id).name;
    caller.ask([&](client::Client& coordinator) { coordinator.preload(name); });

    cuzk::v1::PreloadSrsResponse reply;
    reply.set_already_loaded(known != nullptr && known->state == "ready");
    if (!reply.already_loaded()) reply.set_load_time_ms(ms_since(start));
    return reply;
}

cuzk::v1::EvictSrsResponse evict_key(const Caller& caller, const std::string& circuit_id) {
    // Describing the circuit would load a key from `filecoin_params`, only to evict it.
    const protocol::Status before = caller.status();
    const protocol::CircuitStatus* circuit = find_circuit(before, filecoin::Shape::parse(circuit_id).id());
    cuzk::v1::EvictSrsResponse reply;
    if (circuit == nullptr) return reply;
    caller.connect().evict(circuit->name);
    reply.set_was_loaded(circuit->state == "ready");
    if (reply.was_loaded()) reply.set_freed_bytes(key_file_bytes(*circuit));
    return reply;
}

}  // namespace millrace::rpc
