#include "cli/optimise_command.hpp"

#include <thread>

#include "cli/command_io.hpp"
#include "client/submission/job_files.hpp"
#include "common/base/printable.hpp"

namespace millrace::cli {

int run_circuit_optimise(const std::string& name, const std::optional<std::string>& witness) {
    using State = protocol::Optimisation::State;
    // One worker needs nine or so. Jobs may go to any worker, so several need more.
    constexpr unsigned most_proofs = 64;
    const auto given = witness ? std::optional(client::JobFiles::at({*witness}, std::nullopt)) : std::nullopt;
    client::Client client(protocol::Address::from_environment(), {});
    ProgressMeter meter;
    const auto show = [draw = meter.drawer()](const std::string& stage) {
        if (draw) draw({.stage = stage});
    };
    std::optional<client::Submission> job;
    if (given) job = client::prepare_submission(client.describe_circuit(name), *given, {});
    unsigned proofs = 0;
    const auto prove = [&] {
        show(fmt::format("timing proof {}", ++proofs));
        client.await_job(client.submit(job->circuit, job->inputs, job->options));
    };

    show("loading the key");
    client.preload(name);
    // This one tells whether there is anything to gain.
    if (job) prove();
    for (bool is_first = true;; is_first = false) {
        const auto now = client.call<protocol::Optimisation>(protocol::Optimise{name, is_first});
        if (now.state == State::working) {
            show(now.description);
            std::this_thread::sleep_for(std::chrono::milliseconds(50));
        } else if (now.state == State::needs_proofs && job && proofs < most_proofs) {
            prove();
        } else {
            meter.clear();
            const char* advice = now.state == State::needs_proofs && !job
                                     ? ". Its next jobs do the rest, or name a WITNESS to do it now"
                                     : "";
            return print_result(fmt::format("{}: {}{}\n", printable(name), now.description, advice));
        }
    }
}

}  // namespace millrace::cli
