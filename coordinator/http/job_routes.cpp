// The routes under /v1/jobs. Each asks the coordinator as the request's user, so it decides what that user may see.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "common/base/units.hpp"
#include "common/formats/compressed_proof.hpp"
#include "common/formats/json.hpp"
#include "common/formats/snarkjs_json.hpp"
#include "common/status_json/status_json.hpp"
#include "coordinator/http/routes.hpp"
#include "coordinator/http/upstream.hpp"

namespace millrace::http {
namespace {

using protocol::JobResult;
using protocol::JobSummary;

constexpr std::uint64_t max_wait_ms = 300'000;
constexpr std::size_t max_key_bytes = 1024;
/// The coordinator answers once the inputs are hashed and on disk.
constexpr std::chrono::minutes submit_patience{10};

Upstream as_user(const Call& call, std::chrono::milliseconds patience) {
    Upstream upstream(call.service.address, call.service.waiter, patience);
    upstream.ask<protocol::Done>(protocol::ActAs{call.user});
    return upstream;
}

const std::string& job_in_path(const Call& call) { return call.target.path.at(2); }

JobSummary summary_of_job(Upstream& upstream, const Call& call) {
    return upstream.ask<protocol::JobList>(protocol::ListJobs{.only = job_in_path(call)}).jobs.at(0);
}

bool has_ended(const JobSummary& job) { return job.state != "queued" && job.state != "running"; }

JobSummary summary_after_wait(Upstream& upstream, const Call& call) {
    const std::chrono::milliseconds wait(call.target.duration_ms("wait", max_wait_ms).value_or(0));
    JobSummary job = summary_of_job(upstream, call);
    if (has_ended(job) || wait.count() == 0) return job;
    as_user(call, call.patience()).exchange(protocol::AwaitJob{job.job}, {}, from_now(wait), call.client);
    return summary_of_job(upstream, call);
}

struct Proved {
    KeyFormat key_format = KeyFormat::zkey;
    std::vector<ProofBytes> proofs;
    std::vector<std::vector<Scalar>> publics;
    std::string log;
};

Proved proved_job(const Call& call) {
    Upstream upstream = as_user(call, call.patience());
    const JobSummary job = summary_after_wait(upstream, call);
    if (!has_ended(job)) reject(code::unfinished, "job {} is {}. Ask again, with ?wait=30s", job.job, job.state);
    if (job.failure) throw Rejection({job_error_code(*job.failure), code::refused.status}, job.failure->message);
    auto result = upstream.ask<JobResult>(protocol::AwaitJob{job.job});
    Proved proved{.key_format = result.key_format, .log = upstream.job_log()};
    for (protocol::PartitionProof& proof : result.proofs) {
        proved.proofs.push_back({proof.curve, std::move(proof.bytes)});
        proved.publics.push_back(std::move(proof.publics));
    }
    return proved;
}

protocol::Submit terms_of_job(const Call& call) {
    protocol::Submit submit{.circuit = call.target.parameter("circuit").value_or(""),
                            .deadline_ms = call.target.duration_ms("deadline", protocol::max_deadline_ms)};
    if (submit.circuit.empty()) reject(code::bad_request, "name the job's circuit, with ?circuit=NAME");
    if (const auto name = call.target.parameter("priority")) {
        const auto& names = protocol::priority_names;
        const auto* found = std::find(names.begin(), names.end(), lower_case(*name));
        if (found == names.end()) reject(code::bad_request, "'priority' is low, normal, high or critical");
        submit.priority = static_cast<protocol::Priority>(found - names.begin());
    }
    if (const auto key = call.request.header("idempotency-key")) {
        if (key->empty() || key->size() > max_key_bytes)
            reject(code::bad_request, "an Idempotency-Key has 1 to {} bytes", max_key_bytes);
        submit.idempotency_key = *key;
    }
    return submit;
}

/// Spares the client a long upload. A repeat of an accepted job is another matter: only its content can tell.
void refuse_early(const Call& call, const protocol::Submit& submit) {
    if (submit.idempotency_key || call.request.body_bytes.value_or(mebibyte) < mebibyte) return;
    const protocol::Status status = call.status();
    if (status.state != "serving") reject(code::draining, "the cluster takes no new jobs");
    if (std::none_of(status.circuits.begin(), status.circuits.end(),
                     [&](const auto& circuit) { return circuit.name == submit.circuit; }))
        reject(code::no_such_circuit, "there is no circuit '{}'. /v1/circuits lists them", submit.circuit);
}

}  // namespace

Response submit_job(const Call& call) {
    protocol::Submit submit = terms_of_job(call);
    refuse_early(call, submit);
    Upload upload(call.service.uploads, call.settings.max_upload_bytes);
    upload.receive(call.request);
    const std::size_t parts = upload.files().size();
    for (std::size_t part = 1; part <= parts; ++part)
        submit.witness_names.push_back(parts == 1 ? "the upload" : fmt::format("part {} of the upload", part));

    const auto accepted = as_user(call, submit_patience).ask<protocol::Accepted>(submit, upload.files());
    Response response =
        json_response(json_object({{"job", json_quoted(accepted.job)}, {"is_new", fmt::to_string(accepted.is_new)}}),
                      accepted.is_new ? 202 : 200);
    // Relative, so that it holds behind a proxy that adds a prefix.
    response.headers.emplace_back("Location", "jobs/" + accepted.job);
    return response;
}

Response list_jobs(const Call& call) {
    const std::string all = lower_case(call.target.parameter("all").value_or("false"));
    if (all != "true" && all != "false") reject(code::bad_request, "'all' is true or false");
    protocol::ListJobs list{.before = call.target.parameter("before"), .with_finished = all == "true"};
    if (const auto limit = call.target.parameter("limit")) {
        const auto [end, error] = std::from_chars(limit->data(), limit->data() + limit->size(), list.limit);
        if (error != std::errc{} || *end != '\0' || list.limit == 0 || list.limit > protocol::max_listed_jobs)
            reject(code::bad_request, "'limit' is a number from 1 to {}", protocol::max_listed_jobs);
    }
    const auto jobs = as_user(call, call.patience()).ask<protocol::JobList>(list).jobs;
    return json_response(json_object(
        {{"jobs", jobs_to_json(jobs)}, {"next", jobs.size() == list.limit ? json_quoted(jobs.back().job) : "null"}}));
}

Response show_job(const Call& call) {
    Upstream upstream = as_user(call, call.patience());
    return json_response(job_to_json(summary_after_wait(upstream, call)));
}

Response cancel_job(const Call& call) {
    Upstream upstream = as_user(call, call.patience());
    upstream.ask<protocol::Done>(protocol::Cancel{job_in_path(call)});
    return json_response(job_to_json(summary_of_job(upstream, call)));
}

Response show_result(const Call& call) {
    const Proved proved = proved_job(call);
    const bool is_zkey = proved.key_format == KeyFormat::zkey;
    std::vector<std::string> partitions;
    for (std::size_t index = 0; index < proved.proofs.size(); ++index) {
        const std::span proof(&proved.proofs[index], 1);
        const std::string bytes = is_zkey ? "" : proofs_to_compressed(proof);
        const std::vector<std::uint8_t> digits(bytes.begin(), bytes.end());
        partitions.push_back(
            json_object({{"proof", is_zkey ? proofs_to_json(proof) : fmt::format("\"{:02x}\"", fmt::join(digits, ""))},
                         {"public", publics_to_json({&proved.publics[index], 1})}}));
    }
    return json_response(json_object({{"job", json_quoted(job_in_path(call))},
                                      {"key_format", json_quoted(is_zkey ? "zkey" : "params")},
                                      {"partitions", fmt::format("[{}]", fmt::join(partitions, ", "))},
                                      {"log", json_quoted(proved.log)}}));
}

Response show_proof(const Call& call) {
    const Proved proved = proved_job(call);
    if (proved.key_format == KeyFormat::zkey) return {200, "application/json", proofs_to_json(proved.proofs)};
    return {200, "application/octet-stream", proofs_to_compressed(proved.proofs)};
}

Response show_publics(const Call& call) { return {200, "application/json", publics_to_json(proved_job(call).publics)}; }

}  // namespace millrace::http
