#include "gateway/grpc/job_calls.hpp"

#include <cmath>

#include "client/results.hpp"
#include "client/submission/job_files.hpp"
#include "common/formats/text_encoding.hpp"

namespace millrace::rpc {
namespace {

using cuzk::v1::AwaitProofResponse;

bool has_ended(const protocol::JobSummary& job) { return job.state != "queued" && job.state != "running"; }

void set_times(AwaitProofResponse& reply, const std::vector<protocol::Timing>& phases,
               const protocol::JobSummary& job) {
    double key_ms = 0, synthesis_ms = 0, held_ms = 0, other_ms = 0;
    for (const auto& [name, ms] : phases) {
        if (name == "key_load" || name == "key_reload" || name == "matrices") {
            key_ms += ms;
        } else {
            (name == "synthesis" ? synthesis_ms : name == "device_hold" ? held_ms : other_ms) += ms;
        }
    }
    // A GPU's phases overlap, and the time that it was held covers them. The CPU's follow one another.
    const double device_ms = held_ms > 0 ? held_ms : other_ms;
    const auto now_ms = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
    const auto total_ms = static_cast<double>(job.ended_ms.value_or(now_ms) - job.submitted_ms);
    const auto whole = [](double ms) { return std::llround(std::max(ms, 0.0)); };
    reply.set_srs_load_ms(whole(key_ms));
    reply.set_synthesis_ms(whole(synthesis_ms));
    reply.set_gpu_compute_ms(whole(device_ms));
    reply.set_queue_wait_ms(whole(total_ms - key_ms - synthesis_ms - device_ms));
    reply.set_total_ms(whole(total_ms));
}

AwaitProofResponse await_ending(const Caller& caller, const std::string& job,
                                std::optional<Caller::Clock::time_point> deadline) {
    protocol::JobSummary summary;
    protocol::JobResult result;
    try {
        // The summary comes first, since a coordinator that is stopping may be gone once it has given the result.
        summary = caller.summary_of(job, deadline);
        result = caller.ask([&](client::Client& coordinator) { return coordinator.await_job(job); }, deadline);
    } catch (const protocol::Refusal& refusal) {
        // The refusal may be of the request, while the job goes on.
        if (!caller.summary_of(job).failure) throw;
        const bool was_cancelled = refusal.reason() == protocol::Reason::cancelled;
        return no_proof(was_cancelled ? AwaitProofResponse::CANCELLED : AwaitProofResponse::FAILED, refusal.what());
    } catch (const Caller::TimedOut&) {
        return no_proof(AwaitProofResponse::TIMEOUT, "the job has not ended yet, and goes on. Await it again");
    }

    // The user's jobs from the commands and from HTTP may be of any kind.
    const Result typed = client::typed_result(result);
    const auto* proofs = std::get_if<Proofs>(&typed);
    if (proofs == nullptr || proofs->proofs.at(0).curve != CurveId::bls12_381)
        fail(Fault::job, "job {} is not one of Filecoin's proofs. Fetch it with `millrace result`", job);
    AwaitProofResponse reply;
    reply.set_status(AwaitProofResponse::COMPLETED);
    reply.set_proof(client::render(*proofs, client::ProofForm::compressed));
    set_times(reply, result.timings, summary);
    return reply;
}

}  // namespace

std::string submit(const Caller& caller, const Submission& submission) {
    return client::across_replacements([&] {
        const protocol::CircuitStatus circuit = caller.circuit_for(submission.shape.id());
        client::SubmitOptions options{.priority = submission.priority, .key_sha256 = circuit.key_sha256};
        // Each attempt at the same request has the next key, so the store alone says which is the latest.
        for (unsigned attempt = 0;; ++attempt) {
            if (!submission.identity.empty())
                options.idempotency_key =
                    fmt::format("cuzk/{}/{}/{}", submission.identity, circuit.key_sha256, attempt);
            const client::Submission job{circuit.name, submission.inputs, options};
            const protocol::Submit request = job.request(true);
            const auto accepted = caller.ask([&](client::Client& coordinator) {
                return coordinator.call<protocol::Accepted>(request, job.files());
            });
            if (accepted.is_new || !caller.summary_of(accepted.job).failure) return accepted.job;
        }
    });
}

AwaitProofResponse await_proof(const Caller& caller, const std::string& job, std::uint64_t timeout_ms) {
    std::optional<Caller::Clock::time_point> deadline;
    if (timeout_ms != 0)
        deadline = Caller::Clock::now() + std::chrono::milliseconds(std::min(timeout_ms, protocol::max_deadline_ms));
    AwaitProofResponse reply = await_ending(caller, job, deadline);
    reply.set_job_id(job);
    return reply;
}

AwaitProofResponse no_proof(AwaitProofResponse::Status status, std::string_view why) {
    AwaitProofResponse reply;
    reply.set_status(status);
    reply.set_error_message(valid_utf8(why));
    return reply;
}

bool cancel(const Caller& caller, const std::string& job) {
    if (has_ended(caller.summary_of(job))) return false;
    caller.ask([&](client::Client& coordinator) { coordinator.cancel(job); });
    return caller.summary_of(job).state == "cancelled";
}

}  // namespace millrace::rpc
