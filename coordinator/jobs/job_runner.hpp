#pragma once

#include "coordinator/circuits/circuit_table.hpp"
#include "coordinator/jobs/job_table.hpp"
#include "coordinator/scheduler_driver.hpp"

namespace millrace::coordinator {

/// Hands a job to the scheduler, and makes its `Ending` when the scheduler is done with it, whatever its origin.
class JobRunner {
public:
    JobRunner(Host& host, SchedulerDriver& driver, CircuitTable& circuits, JobTable& jobs)
        : host_(host), driver_(driver), circuits_(circuits), jobs_(jobs) {}

    /// Without blindings, each partition gets a random one. `open_inputs` are for a job with no stored inputs.
    void start(const store::StoredJob& job, const std::vector<Blinding>& blindings,
               std::vector<protocol::SharedDescriptor> open_inputs = {});
    /// Leaves the job's record in the table, for whoever stores the ending.
    void execute(const scheduler::JobEnded& command);

private:
    [[nodiscard]] std::pair<BatchSize, KzgParts> batch_of(const JobRecord& job, std::uint32_t partition,
                                                          const KzgShape& setup) const;

    Host& host_;
    SchedulerDriver& driver_;
    CircuitTable& circuits_;
    JobTable& jobs_;
};

}  // namespace millrace::coordinator
