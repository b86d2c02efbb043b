#pragma once

#include <deque>
#include <map>

#include "common/base/units.hpp"
#include "coordinator/connection.hpp"
#include "coordinator/scheduler/events.hpp"

namespace millrace::coordinator {

struct JobRecord {
    protocol::JobId id = 0;
    scheduler::UserId user = 0;
    protocol::CircuitId circuit = 0;
    std::optional<std::string> idempotency_key;
    std::string content_sha256;
    /// Until the job ends.
    std::vector<protocol::SharedDescriptor> witnesses;
    std::vector<Responder> waiters;
    /// For a producer's job: whether each partition's lease has been asked for, and how many are not yet committed.
    std::vector<bool> asked;
    std::uint32_t uncommitted = 0;
    /// What the witness source printed, by partition.
    std::map<std::uint32_t, std::string> logs;
    /// Once it has: a `JobResult` or a `Failure`.
    std::optional<protocol::Reply> outcome;

    /// Sends the log, if there is one, and then the outcome.
    void answer(const Responder& respond) const;
};

/// Every unfinished job, and the latest finished ones, in memory.
class JobTable {
public:
    /// The oldest results are forgotten beyond either bound. The latest is always kept.
    struct Retention {
        std::size_t jobs = 10'000;
        std::uint64_t bytes = 256 * mebibyte;
    };

    JobTable(protocol::Epoch epoch, Retention retention) : epoch_(epoch), retention_(retention) {}

    /// Gives the record its id.
    protocol::JobId add(JobRecord record);
    /// Answers the job's waiters, and drops its witnesses.
    void end(protocol::JobId id, const scheduler::JobOutcome& outcome);

    [[nodiscard]] std::string public_id(protocol::JobId id) const;

    JobRecord& at(protocol::JobId id) { return records_.at(id); }
    /// Null unless the job exists and has not ended.
    JobRecord* find_unfinished(protocol::JobId id);
    /// Throws, saying why, unless the user has such a job. Another user's job is like one that has expired.
    JobRecord& at(const std::string& public_id, scheduler::UserId user);
    /// Null if the user has no job with this key.
    [[nodiscard]] const JobRecord* find_by_key(scheduler::UserId user, const std::string& idempotency_key) const;

    /// The witnesses of unfinished jobs, each an open file.
    [[nodiscard]] std::uint64_t open_witnesses() const { return open_witnesses_; }

private:
    struct Finished {
        protocol::JobId id;
        std::uint64_t bytes;
    };

    protocol::Epoch epoch_;
    Retention retention_;
    std::map<protocol::JobId, JobRecord> records_;
    std::map<std::pair<scheduler::UserId, std::string>, protocol::JobId> ids_by_key_;
    std::deque<Finished> finished_;
    std::uint64_t finished_bytes_ = 0, open_witnesses_ = 0;
    protocol::JobId next_id_ = 1;
};

}  // namespace millrace::coordinator
