// The routes under /v1/jobs. Each asks the coordinator as the request's user, so it decides what that user may see.
#include <fmt/format.h>

#include <algorithm>

#include <poll.h>
#include "client/results.hpp"
#include "common/base/units.hpp"
#include "common/filecoin/shape.hpp"
#include "common/formats/format_table.hpp"
#include "common/formats/json.hpp"
#include "common/formats/json_output.hpp"
#include "common/formats/kzg/commitments.hpp"
#include "common/formats/kzg/records.hpp"
#include "common/os/descriptor_reserve.hpp"
#include "common/status_json/status_json.hpp"
#include "gateway/http/parameters.hpp"
#include "gateway/http/routes.hpp"
#include "gateway/http/submission.hpp"
#include "gateway/http/uploads.hpp"

namespace millrace::http {
namespace {

using protocol::JobResult;
using protocol::JobSummary;

constexpr std::uint64_t max_wait_ms = 300'000;
/// A result up to this size never waits behind larger ones.
constexpr std::uint32_t max_unqueued_result_bytes = 64 * kibibyte;

const std::string& job_in_path(const Call& call) { return call.target.path.at(2); }

JobSummary summary_of_job(const Call& call, const std::string& id) {
    return call.ask<protocol::JobList>(protocol::ListJobs{.only = id}).jobs.at(0);
}

bool has_ended(const JobSummary& job) { return job.state != "queued" && job.state != "running"; }

JobSummary summary_after_wait(const Call& call, const std::string& id, std::uint64_t usual_wait_ms = 0) {
    const std::chrono::milliseconds wait(call.target.duration_ms("wait", max_wait_ms).value_or(usual_wait_ms));
    JobSummary job = summary_of_job(call, id);
    // A wait holds descriptors, which submissions may need more.
    if (has_ended(job) || wait.count() == 0 || descriptors_now() != Descriptors::plenty) return job;
    if (auto link = client::Link::try_open(call.service.address, protocol::AsGateway{call.user})) {
        link->send(protocol::AwaitJob{.job = job.job, .wants_result = false});
        call.service.waiter.wait(link->descriptor(), POLLIN, from_now(wait), call.client);
    }
    return summary_of_job(call, id);
}

struct Ended {
    std::string job;
    std::string_view key_format;
    Result result;
    std::string log, key_sha256;
};

Ended ending_of(const JobSummary& job, const Call& call) {
    // A farm's database may be behind a link of 128 kbit/s.
    const std::chrono::milliseconds transfer(job.result_bytes / 16);
    std::string log;
    const auto result = call.ask<JobResult>(protocol::AwaitJob{job.job}, call.patience() + transfer, {}, &log);
    return {job.job, format_of(result.key_format).name, client::typed_result(result), std::move(log),
            result.key_sha256};
}

Response show_proved(const Call& call, const JobSummary& job, Response (*render)(const Ended&)) {
    const auto respond = [&] {
        const Ended ended = ending_of(job, call);
        Response response = render(ended);
        if (!ended.key_sha256.empty()) response.headers.emplace_back("Millrace-Key-SHA256", ended.key_sha256);
        return response;
    };
    return job.result_bytes <= max_unqueued_result_bytes ? respond() : call.service.large_responses.in_turn(respond);
}

Response show_ended(const Call& call, Response (*render)(const Ended&)) {
    const JobSummary job = summary_after_wait(call, job_in_path(call));
    if (!has_ended(job)) reject(code::unfinished, "job {} is {}. Ask again, with ?wait=30s", job.job, job.state);
    if (job.failure) throw Rejection({job_error_code(*job.failure), code::refused.status}, job.failure->message);
    return show_proved(call, job, render);
}

const Proofs& proofs_of(const Ended& ended) {
    const auto* proofs = std::get_if<Proofs>(&ended.result);
    if (proofs == nullptr) reject(code::bad_request, "the job gave commitments, and no proof. They are in its /result");
    return *proofs;
}

std::string members_of(const Commitments& commitments, const Ended&) {
    if (commitments.parts.any()) return fmt::format(R"("results": [{}])", fmt::join(record_texts(commitments), ", "));
    return fmt::format(R"("commitments": ["{}"])",
                       fmt::join(commitment_texts(commitments.curve, commitments.joined), R"(", ")"));
}

std::string proof_members(const Proofs& proofs) {
    std::string proof = client::render(proofs, client::ProofForm::usual);
    if (proofs.encoding != ProofEncoding::snarkjs_json)
        proof = fmt::format("\"{:02x}\"", fmt::join(std::vector<std::uint8_t>(proof.begin(), proof.end()), ""));
    return fmt::format(R"("proof": {}, "public": {})", proof, client::render(proofs, client::ProofForm::publics_json));
}

std::string members_of(const Proofs& all, const Ended& ended) {
    std::vector<std::string> partitions;
    for (std::size_t index = 0; index < all.proofs.size(); ++index) {
        const Proofs one{all.encoding, {all.proofs[index]}, {all.publics[index]}};
        partitions.push_back(fmt::format("{{{}}}", proof_members(one)));
    }
    return fmt::format(R"("partitions": [{}], "log": {})", fmt::join(partitions, ", "), json_quoted(ended.log));
}

/// A result may hold a million values, and snarkjs's own text of them, so no tree is built for it.
Response render_result(const Ended& ended) {
    const std::string members = std::visit([&](const auto& result) { return members_of(result, ended); }, ended.result);
    return {200, "application/json",
            fmt::format(R"({{"job": {}, "key_format": "{}", "key_sha256": {}, {}}})"
                        "\n",
                        json_quoted(ended.job), ended.key_format,
                        ended.key_sha256.empty() ? "null" : json_quoted(ended.key_sha256), members)};
}

Response render_whole_proof(const Ended& ended) {
    return {200, "application/json",
            fmt::format(R"({{"job": {}, "key_sha256": {}, {}, "log": {}}})"
                        "\n",
                        json_quoted(ended.job), json_quoted(ended.key_sha256), proof_members(proofs_of(ended)),
                        json_quoted(ended.log))};
}

/// Says whether the caller's input or the service is at fault.
const ErrorCode& blame_for(const protocol::Failure& failure) {
    using protocol::Reason;
    if (failure.reason == Reason::program_failed) return code::job_failed;
    if (failure.reason == Reason::failed_assert || (failure.reason == Reason::other && failure.fault == Fault::job))
        return code::unsatisfied;
    return failure.reason == Reason::other && failure.fault == Fault::input ? code::bad_input : code::prover_failed;
}

Response render_proof(const Ended& ended) {
    const Proofs& proofs = proofs_of(ended);
    return {200, proofs.encoding == ProofEncoding::snarkjs_json ? "application/json" : "application/octet-stream",
            client::render(proofs, client::ProofForm::usual)};
}

Response render_publics(const Ended& ended) {
    return {200, "application/json", client::render(proofs_of(ended), client::ProofForm::publics_json)};
}

}  // namespace

Response submit_job(const Call& call) {
    const protocol::Accepted accepted = accept_job(call, std::nullopt);
    Response response =
        json_response({{"job", accepted.job}, {"is_new", accepted.is_new}}, accepted.is_new ? 202 : 200);
    // Relative, so that it holds behind a proxy that adds a prefix.
    response.headers.emplace_back("Location", "jobs/" + accepted.job);
    return response;
}

Response prove_now(const Call& call) {
    static_cast<void>(call.target.duration_ms("wait", max_wait_ms));
    std::string id;
    try {
        id = accept_job(call, Operation::prove).job;
    } catch (const Rejection& rejection) {
        if (rejection.code().name != code::refused.name) throw;
        throw Rejection(code::prover_failed, rejection.what());
    }
    JobSummary job;
    try {
        job = summary_after_wait(call, id, max_wait_ms);
    } catch (const Rejection&) {
        // Without a key of its own, the caller cannot find this job again.
        if (!call.request.header("idempotency-key")) static_cast<void>(call.ask<protocol::Done>(protocol::Cancel{id}));
        throw;
    }
    if (has_ended(job) && !job.failure) return show_proved(call, job, render_whole_proof);
    Response response =
        job.failure
            ? error_response(blame_for(*job.failure), job.failure->message)
            : error_response(code::unfinished,
                             fmt::format("job {} is {}. Fetch it from /v1/jobs, with ?wait=30s", id, job.state));
    response.headers.emplace_back("Location", "jobs/" + id);
    return response;
}

Response list_jobs(const Call& call) {
    protocol::ListJobs list{.before = call.target.parameter("before"), .with_finished = flag_parameter(call, "all")};
    list.limit = number_parameter(call, "limit", protocol::max_listed_jobs).value_or(list.limit);
    const auto jobs = call.ask<protocol::JobList>(list).jobs;
    return json_response(
        {{"jobs", jobs_to_json(jobs)}, {"next", text_or_null(jobs.size() == list.limit ? jobs.back().job : "")}});
}

Response show_job(const Call& call) { return json_response(job_to_json(summary_after_wait(call, job_in_path(call)))); }

Response cancel_job(const Call& call) {
    static_cast<void>(call.ask<protocol::Done>(protocol::Cancel{job_in_path(call)}));
    return json_response(job_to_json(summary_of_job(call, job_in_path(call))));
}

Response show_result(const Call& call) { return show_ended(call, render_result); }
Response show_proof(const Call& call) { return show_ended(call, render_proof); }
Response show_publics(const Call& call) { return show_ended(call, render_publics); }

}  // namespace millrace::http
