// Small commitment jobs that wait together share one lease and one MSM. The first is the leader, and its followers
// leave the queue meanwhile. If anything goes wrong, each goes back to the queue and is tried alone.
#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

/// Takes the leader's followers out of the queue, and gives the order that writes them all.
Gather Scheduler::gather(Circuit& circuit, const TaskId& task_id, Task& task) {
    const auto may_merge = [](const Job& job) { return job.partitions.size() == 1 && job.partitions[0].attempt == 0; };
    Job& job = state_.jobs.at(task_id.job);
    Partition& leader = job.partitions.at(task_id.partition);
    Gather order{task_id, {}};
    BatchSize size = leader.input.batch;

    // Jobs that cannot join are passed over, but only so far: this runs for every job of a long queue.
    std::size_t left_to_see = may_merge(job) ? 4 * max_merged_batches : 0;
    for (const Turn& next : circuit.queue.line_of(task.turn)) {
        if (left_to_see-- == 0 || order.followers.size() + 1 == max_merged_batches) break;
        Job& other = state_.jobs.at(next.job);
        const BatchSize together = size + other.partitions[0].input.batch;
        if (other.operation != job.operation || !may_merge(other) ||
            other.partitions[0].input.parts != leader.input.parts || !is_within_limits(together, leader.input.parts))
            continue;
        size = together;
        other.partitions[0].reached_device = other.is_following = true;
        leader.followers.push_back({next.job, other.partitions[0].input.batch.polynomials});
        order.followers.push_back(next.job);
    }
    for (const JobId follower : order.followers) circuit.queue.erase(state_.jobs.at(follower).partitions[0].turn);
    task.segments = std::min(task.segments, batch_segments(size, state_.settings.segment_bytes));
    if (!order.followers.empty())
        mark("MERGE", task_id, "jobs={},scalars={}", order.followers.size() + 1, size.scalars);
    return order;
}

void Scheduler::requeue_followers(Partition& leader) {
    for (const Follower& follower : std::exchange(leader.followers, {})) {
        const auto job = state_.jobs.find(follower.job);
        if (job == state_.jobs.end()) continue;
        job->second.is_following = false;
        requeue(job->second.partitions[0].turn);
    }
}

/// Ends each follower with its share of the commitments, and leaves the leader's in `proved`. All have the same
/// timings.
void Scheduler::deliver_to_followers(Partition& leader, PartitionResult& proved, const std::string& description) {
    if (leader.followers.empty()) return;
    const std::vector<std::uint8_t> all = std::exchange(proved.proof.bytes, {});
    std::uint64_t polynomials = leader.input.batch.polynomials;
    for (const Follower& follower : leader.followers) polynomials += follower.polynomials;
    auto next_share = [at = all.begin(), each = all.size() / polynomials](std::uint64_t count) mutable {
        const auto begin = std::exchange(at, at + count * each);
        return std::vector<std::uint8_t>(begin, at);
    };

    PartitionResult share = proved;
    share.timings.uploaded_bytes = 0;
    proved.proof.bytes = next_share(leader.input.batch.polynomials);
    for (const Follower& follower : std::exchange(leader.followers, {})) {
        share.proof.bytes = next_share(follower.polynomials);
        if (!state_.jobs.contains(follower.job)) continue;
        state_.jobs.at(follower.job).result.description = description;
        record_proof(follower.job, 0, share);
    }
}

}  // namespace millrace::scheduler
