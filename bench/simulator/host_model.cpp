#include "bench/simulator/host_model.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <list>
#include <random>

#include "common/base/check.hpp"
#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::simulator {
namespace {

using namespace scheduler;

constexpr std::uint64_t segment_bytes = gibibyte / 2;
constexpr unsigned cores_for_each_device = 2, device_depth = 3, job_partitions = 10, queued_jobs = 40;

constexpr std::uint64_t segments_for(std::uint64_t bytes) { return (bytes + segment_bytes - 1) / segment_bytes; }

/// Something that takes time, and ends in a report.
struct Activity {
    enum class Kind : std::uint8_t { witness, vectors, upload, kernels } kind;
    WorkerId worker;
    TaskId task;
    /// Whose memory it asks for `gb_s`.
    NodeId node;
    double gb_s;
    /// If nothing slowed it.
    double left_s;
    double began_s;
};

struct Device {
    std::deque<TaskId> to_upload, to_compute;
    bool uploading = false, computing = false;
    double idle_since_s = 0;
};

struct Passage {
    NodeId node = 0;
    /// The time that it has spent being worked on.
    double active_s = 0;
    double upload_s = 0, upload_began_s = 0, input_wait_s = 0;
};

class Host {
public:
    explicit Host(const Scenario& scenario)
        : scenario_(scenario),
          synthesis_(scenario.synthesis),
          random_(scenario.seed),
          scheduler_({.budget_bytes = scenario.budget_bytes,
                      .segment_bytes = segment_bytes,
                      .synthesis_slots = scenario.slots,
                      .spare_synthesiser = true}) {}

    Outcome run() {
        start_workers();
        events_.emplace_back(CircuitAdded{1,
                                          {.matrices_bytes = synthesis_.matrices_bytes,
                                           .segments = segments_for(synthesis_.lease_bytes),
                                           .witness_bytes = synthesis_.witness_bytes},
                                          "key",
                                          {}});
        if (scenario_.critical_every_s) events_.emplace_back(CriticalWorkExpected{1});
        for (unsigned count = 0; count < queued_jobs; ++count) submit(Priority::normal, job_partitions);
        const double end_s = scenario_.ramp_up_s + scenario_.measured_s;
        for (double next_critical_s = scenario_.critical_every_s ? scenario_.ramp_up_s : end_s; now_s_ < end_s;) {
            if (now_s_ >= next_critical_s) {
                critical_since_s_[submit(Priority::critical, 1)] = now_s_;
                next_critical_s += *scenario_.critical_every_s;
            }
            deliver_events();
            advance(std::min(end_s, measuring() ? next_critical_s : scenario_.ramp_up_s));
        }
        outcome_.busy /= scenario_.measured_s * devices_.size();
        outcome_.mean_synthesising /= scenario_.measured_s;
        outcome_.mean_waiting /= scenario_.measured_s;
        outcome_.mean_synthesis_s /= std::max(syntheses_, 1U);
        outcome_.crossed /= std::max(uploads_, 1U);
        return outcome_;
    }

private:
    using Kind = Activity::Kind;

    [[nodiscard]] bool measuring() const { return now_s_ >= scenario_.ramp_up_s; }

    void report(WorkerId worker, Report report) { events_.emplace_back(WorkerReported{worker, std::move(report)}); }

    void start_worker(Role role, NodeId node) {
        const WorkerId id = nodes_.size() + 1;
        nodes_[id] = node;
        events_.emplace_back(WorkerEnlisted{id, role});
        if (role == Role::gpu) devices_[id];
        report(id,
               role == Role::gpu ? Ready{"GPU-" + std::to_string(id), "", device_depth, node} : Ready{.node = node});
    }

    void start_workers() {
        for (NodeId id = 0; id < std::ssize(scenario_.nodes); ++id) {
            const Node& node = scenario_.nodes[id];
            for (unsigned index = 0; index < node.devices; ++index) start_worker(Role::gpu, id);
            for (unsigned core = cores_for_each_device * node.devices; core < node.cores; ++core) {
                start_worker(Role::synth, id);
            }
            start_worker(Role::synth, id);  // The spare.
        }
    }

    JobId submit(Priority priority, unsigned partitions) {
        events_.emplace_back(JobSubmitted{.job = ++last_job_,
                                          .circuit = 1,
                                          .priority = priority,
                                          .partitions = std::vector<PartitionInput>(partitions)});
        return last_job_;
    }

    void deliver_events() {
        const Instant now(std::chrono::nanoseconds(std::llround(now_s_ * 1e9)));
        for (; !events_.empty(); events_.pop_front()) {
            for (const Command& command : scheduler_.on(events_.front(), now)) obey(command);
            outcome_.peak_bytes =
                std::max(outcome_.peak_bytes, synthesis_.matrices_bytes + witnesses_.size() * synthesis_.witness_bytes +
                                                  segments_.size() * segment_bytes);
        }
    }

    void obey(const Command& command) {
        if (const auto* send = std::get_if<SendOrder>(&command)) {
            obey(send->worker, send->order);
        } else if (const auto* destroy = std::get_if<DestroySegments>(&command)) {
            for (const SegmentId id : destroy->segments) segments_.erase(id);
            if (measuring()) outcome_.destroyed_segments += destroy->segments.size();
        } else if (const auto* ended = std::get_if<JobEnded>(&command)) {
            MILLRACE_CHECK(std::holds_alternative<JobResult>(ended->outcome));
            if (critical_since_s_.erase(ended->job) == 0) submit(Priority::normal, job_partitions);
        }
    }

    void obey(WorkerId worker, const Order& order) {
        if (const auto* build = std::get_if<BuildMatrices>(&order)) {
            report(worker, MatricesBuilt{build->circuit});
        } else if (const auto* load = std::get_if<LoadKey>(&order)) {
            report(worker, KeyLoaded{load->circuit});
        } else if (const auto* synthesise = std::get_if<Synthesise>(&order)) {
            witnesses_.insert(worker);
            passages_[synthesise->task].node = nodes_.at(worker);
            start_stage(Kind::witness, worker, synthesise->task);
        } else if (const auto* lease = std::get_if<Lease>(&order)) {
            // A segment's pages lie on the node of its first writer.
            for (const SegmentId id : lease->segments) segments_.try_emplace(id, nodes_.at(worker));
            start_stage(Kind::vectors, worker, lease->task);
        } else if (const auto* prove = std::get_if<Prove>(&order)) {
            passages_.at(prove->task).node = segments_.at(prove->segments.front());
            devices_.at(worker).to_upload.push_back(prove->task);
            work(worker);
        } else {
            witnesses_.erase(worker);
            passages_.erase(std::get<Abandon>(order).task);
        }
    }

    double vary(double seconds, double deviation) {
        // Twelve uniform terms: nearly normal, bounded, and the same with every standard library.
        double sum = -6;
        for (int term = 0; term < 12; ++term) sum += static_cast<double>(random_() >> 11) * 0x1p-53;
        return seconds * std::max(1 + deviation * sum, 0.1);
    }

    void start_stage(Kind kind, WorkerId worker, const TaskId& task) {
        const double share = kind == Kind::witness ? synthesis_.witness_share : 1 - synthesis_.witness_share;
        const double seconds = vary(synthesis_.seconds * share, scenario_.jitter * std::sqrt(2));
        activities_.push_back({kind, worker, task, nodes_.at(worker), synthesis_.gb_s, seconds, now_s_});
    }

    /// Starts the device's next upload and its next kernels, each if it can.
    void work(WorkerId worker) {
        Device& device = devices_.at(worker);
        if (!device.to_upload.empty() && !std::exchange(device.uploading, true)) {
            const NodeId node = passages_.at(device.to_upload.front()).node;
            const double gb_s = scenario_.upload_gb_s / (node == nodes_.at(worker) ? 1 : 2);
            activities_.push_back({Kind::upload, worker, device.to_upload.front(), node, gb_s,
                                   synthesis_.filled_bytes / (gb_s * 1e9), now_s_});
        }
        if (!device.to_compute.empty() && !std::exchange(device.computing, true)) {
            Passage& passage = passages_.at(device.to_compute.front());
            --waiting_;
            passage.input_wait_s = now_s_ - std::max(device.idle_since_s, passage.upload_began_s);
            activities_.push_back({Kind::kernels, worker, device.to_compute.front(), 0, 0,
                                   vary(scenario_.kernels_s, scenario_.jitter / 3), now_s_});
        }
    }

    /// Moves to the end of the next activity, or to `limit_s`.
    void advance(double limit_s) {
        std::vector<double> asked_gb_s(scenario_.nodes.size());
        for (const Activity& each : activities_) asked_gb_s[each.node] += each.gb_s;
        const auto slowdown = [&](const Activity& each) {
            const double x = (asked_gb_s[each.node] - each.gb_s) / scenario_.nodes[each.node].bandwidth_gb_s;
            return each.kind == Kind::kernels || now_s_ < scenario_.contention_from_s ? 1 : 1 + x + x * x * x * x / 20;
        };
        double step_s = limit_s - now_s_;
        for (const Activity& each : activities_) step_s = std::min(step_s, each.left_s * slowdown(each));
        for (Activity& each : activities_) {
            each.left_s -= step_s / slowdown(each);
            if (!measuring() || each.kind == Kind::upload) continue;
            (each.kind == Kind::kernels ? outcome_.busy : outcome_.mean_synthesising) += step_s;
        }
        if (measuring()) outcome_.mean_waiting += step_s * waiting_;
        now_s_ = step_s == limit_s - now_s_ ? limit_s : now_s_ + step_s;
        for (auto each = activities_.begin(); each != activities_.end();) {
            if (each->left_s > 1e-9) {
                ++each;
                continue;
            }
            end(*each);
            each = activities_.erase(each);
        }
    }

    void end(const Activity& activity) {
        Passage& passage = passages_.at(activity.task);
        passage.active_s += now_s_ - activity.began_s;
        if (activity.kind == Kind::witness) return report(activity.worker, WantSegments{activity.task});
        if (activity.kind == Kind::vectors) {
            witnesses_.erase(activity.worker);
            ++waiting_;
            if (measuring()) outcome_.mean_synthesis_s += passage.active_s, ++syntheses_;
            return report(activity.worker,
                          Filled{activity.task, segments_for(synthesis_.filled_bytes), synthesis_.filled_bytes});
        }
        Device& device = devices_.at(activity.worker);
        if (activity.kind == Kind::upload) {
            passage.upload_began_s = activity.began_s;
            passage.upload_s = now_s_ - activity.began_s;
            if (measuring()) outcome_.crossed += passage.node != nodes_.at(activity.worker) ? 1 : 0, ++uploads_;
            device.uploading = false;
            device.to_upload.pop_front();
            device.to_compute.push_back(activity.task);
            report(activity.worker, Released{activity.task});
        } else {
            device.computing = false;
            device.idle_since_s = now_s_;
            device.to_compute.pop_front();
            end_partition(activity, passage);
        }

        work(activity.worker);
    }

    void end_partition(const Activity& kernels, const Passage& passage) {
        if (const auto since = critical_since_s_.find(kernels.task.job); since != critical_since_s_.end()) {
            ++outcome_.critical_jobs;
            outcome_.worst_critical_wait_s =
                std::max(outcome_.worst_critical_wait_s, now_s_ - since->second - passage.active_s);
        }
        report(kernels.worker,
               Proved{kernels.task,
                      true,
                      {},
                      {{"upload", passage.upload_s * 1e3}, {"input_wait", passage.input_wait_s * 1e3}}});
        passages_.erase(kernels.task);
    }

    const Scenario& scenario_;
    const Synthesis& synthesis_;
    std::mt19937_64 random_;
    Scheduler scheduler_;
    double now_s_ = 0;
    std::deque<Event> events_;
    std::list<Activity> activities_;

    std::map<WorkerId, NodeId> nodes_;
    std::map<WorkerId, Device> devices_;
    std::map<SegmentId, NodeId> segments_;
    std::set<WorkerId> witnesses_;
    std::map<TaskId, Passage> passages_;
    std::map<JobId, double> critical_since_s_;
    JobId last_job_ = 0;

    Outcome outcome_;
    std::size_t waiting_ = 0;
    unsigned syntheses_ = 0, uploads_ = 0;
};

}  // namespace

Outcome simulate(const Scenario& scenario) { return Host(scenario).run(); }

FixedSetting best_fixed_setting(Scenario scenario) {
    unsigned most_cores = 0;
    for (const Node& node : scenario.nodes) most_cores = std::max(most_cores, node.cores);
    FixedSetting best;
    unsigned past_best = 0;
    for (scenario.slots = 1; scenario.slots <= most_cores; scenario.slots += 1 + scenario.slots / 10) {
        const Outcome outcome = simulate(scenario);
        past_best = outcome.busy > best.outcome.busy ? 0 : past_best + 1;
        if (past_best == 0) best = {scenario.slots, outcome};
        if (best.outcome.busy > 0.9999 || past_best == 4) break;
    }
    return best;
}

}  // namespace millrace::simulator
