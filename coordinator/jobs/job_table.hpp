#pragma once

#include <map>
#include "common/protocol/channel.hpp"
#include "coordinator/jobs/job_ids.hpp"
#include "coordinator/state_folder.hpp"
#include "coordinator/store/store.hpp"

namespace millrace::coordinator {

struct JobRecord {
    protocol::JobId id = 0;
    protocol::UserId user = 0;
    protocol::CircuitId circuit = 0;
    JobOrigin origin = JobOrigin::submitted;
    /// What the store would list for it when it started.
    protocol::JobSummary summary;
    /// The name of the job's inputs in `InputFolder`. A private cluster and a claim use `open_inputs` instead.
    std::string inputs_name;
    std::vector<protocol::SharedDescriptor> open_inputs;

    /// From `InputFolder::checksums`, or empty.
    std::vector<std::uint64_t> input_checksums;
    /// For a producer's job: whether each partition's lease has been asked for, and how many are not yet committed.
    std::vector<bool> asked;
    std::uint32_t uncommitted = 0;
    /// What the witness source printed, by partition.
    std::map<std::uint32_t, std::string> logs;
    std::optional<store::Ending> ending;
    /// Whether storing the ending has failed. Clients are then answered from this record.
    bool ending_refused = false;

    /// Throws if the input is gone. `state` is null in a private cluster.
    [[nodiscard]] protocol::SharedDescriptor open_input(std::uint32_t partition, const StateFolder* state) const {
        return open_inputs.empty() ? protocol::share(state->inputs.open(inputs_name, partition))
                                   : open_inputs.at(partition);
    }
    [[nodiscard]] const protocol::Failure* failure() const {
        return ending ? std::get_if<protocol::Failure>(&ending->outcome) : nullptr;
    }
};

/// The jobs whose endings are not in the store yet.
class JobTable : public JobIds {
public:
    using JobIds::JobIds;

    JobRecord& add(JobRecord record);
    void erase(protocol::JobId id) { records_.erase(id); }

    JobRecord& at(protocol::JobId id) { return records_.at(id); }
    JobRecord* find(protocol::JobId id);
    /// Like `find`, but null for a farm's claim and a sample, which clients must not see.
    JobRecord* find_own(protocol::JobId id);
    /// Null if the job is unknown or has ended.
    JobRecord* find_unfinished(protocol::JobId id);

private:
    std::map<protocol::JobId, JobRecord> records_;
};

}  // namespace millrace::coordinator
