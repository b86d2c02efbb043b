#pragma once

#include <unistd.h>

#include "coordinator/farm/claimant.hpp"
#include "coordinator/jobs/job_runner.hpp"

namespace millrace::coordinator {

/// Proves a circuit's sample input, as a job that no client sees.
class Samples {
public:
    using Then = std::function<void(const std::optional<protocol::Failure>&)>;

    Samples(Host& host, JobTable& jobs, JobRunner& runner) : host_(host), jobs_(jobs), runner_(runner) {}

    /// `then` is called later, on the event loop, by when the circuit may be gone.
    void prove(const CircuitRecord& circuit, const CircuitFile& sample, Then then) {
        waiting_[--next_id_] = std::move(then);
        runner_.start({.id = next_id_,
                       .user = ::geteuid(),
                       .circuit = circuit.id,
                       .priority = protocol::Priority::high,
                       .origin = JobOrigin::sample,
                       .input_names = {sample.name()}},
                      {}, {sample.descriptor()});
    }

    void execute(const scheduler::JobEnded& command) {
        auto entry = waiting_.extract(command.job);
        if (!entry) return;
        host_.loop.post([this, id = command.job, then = std::move(entry.mapped())] {
            const protocol::Failure* const failure = jobs_.at(id).failure();
            const auto outcome = failure != nullptr ? std::optional(*failure) : std::nullopt;
            jobs_.erase(id);
            then(outcome);
        });
    }

private:
    Host& host_;
    JobTable& jobs_;
    JobRunner& runner_;
    std::map<protocol::JobId, Then> waiting_;
    /// Samples count down, and a farm's claims up.
    protocol::JobId next_id_ = Claimant::first_id;
};

}  // namespace millrace::coordinator
