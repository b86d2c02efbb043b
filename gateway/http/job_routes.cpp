// The routes under /v1/jobs. Each asks the coordinator as the request's user, so it decides what that user may see.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "common/base/units.hpp"
#include "common/filecoin/shape.hpp"
#include "common/formats/commitments.hpp"
#include "common/formats/compressed_proof.hpp"
#include "common/formats/json.hpp"
#include "common/formats/json_output.hpp"
#include "common/formats/snarkjs_json.hpp"
#include "common/os/descriptor_reserve.hpp"
#include "common/status_json/status_json.hpp"
#include "gateway/http/job_inputs.hpp"
#include "gateway/http/routes.hpp"
#include "gateway/http/upstream.hpp"

namespace millrace::http {
namespace {

using protocol::JobResult;
using protocol::JobSummary;

constexpr std::uint64_t max_wait_ms = 300'000;
constexpr std::size_t max_key_bytes = 1024;
/// A result up to this size never waits behind larger ones.
constexpr std::uint32_t max_unqueued_result_bytes = 64 * kibibyte;
/// The coordinator answers once the inputs are hashed and on disk.
constexpr std::chrono::minutes submit_patience{10};

Upstream as_user(const Call& call, std::chrono::milliseconds patience, std::uint32_t max_answer_bytes = UINT32_MAX) {
    return {call.service.address, call.service.waiter, patience, call.user, max_answer_bytes};
}

const std::string& job_in_path(const Call& call) { return call.target.path.at(2); }

JobSummary summary_of_job(Upstream& upstream, const Call& call) {
    return upstream.ask<protocol::JobList>(protocol::ListJobs{.only = job_in_path(call)}).jobs.at(0);
}

bool has_ended(const JobSummary& job) { return job.state != "queued" && job.state != "running"; }

JobSummary summary_after_wait(const Call& call) {
    Upstream upstream = as_user(call, call.patience());
    const std::chrono::milliseconds wait(call.target.duration_ms("wait", max_wait_ms).value_or(0));
    JobSummary job = summary_of_job(upstream, call);
    // A wait holds three descriptors, which submissions may need more.
    if (has_ended(job) || wait.count() == 0 || descriptors_now() != Descriptors::plenty) return job;
    as_user(call, call.patience()).await_answer(protocol::AwaitJob{job.job}, from_now(wait), call.client);
    return summary_of_job(upstream, call);
}

struct Ended {
    std::string job;
    JobResult result;
    std::string log;
};

Ended ending_of(std::string job, Upstream upstream) {
    JobResult result = upstream.ask<JobResult>(protocol::AwaitJob{job});
    return {std::move(job), std::move(result), upstream.job_log()};
}

/// Only the coordinator's answer tells a result's size, so a large one is asked for twice.
Response show_ended(const Call& call, Response (*render)(Ended)) {
    const JobSummary job = summary_after_wait(call);
    if (!has_ended(job)) reject(code::unfinished, "job {} is {}. Ask again, with ?wait=30s", job.job, job.state);
    if (job.failure) throw Rejection({job_error_code(*job.failure), code::refused.status}, job.failure->message);
    try {
        return render(ending_of(job.job, as_user(call, call.patience(), max_unqueued_result_bytes)));
    } catch (const Upstream::AnswerTooLarge&) {
        return call.service.large_responses.in_turn(
            [&] { return render(ending_of(job.job, as_user(call, call.patience()))); });
    }
}

struct Proved {
    KeyFormat key_format = KeyFormat::zkey;
    std::vector<ProofBytes> proofs;
    std::vector<std::vector<Scalar>> publics;
};

Proved proofs_of(JobResult result) {
    if (is_setup(result.key_format))
        reject(code::bad_request, "the job gave commitments, and no proof. They are in its /result");
    Proved proved{.key_format = result.key_format};
    for (protocol::PartitionProof& proof : result.proofs) {
        proved.proofs.push_back({proof.curve, std::move(proof.bytes)});
        proved.publics.push_back(std::move(proof.publics));
    }
    return proved;
}

/// Straight into the body, since a job may have a million.
Response render_commitments(const Ended& ended) {
    std::string body = fmt::format(R"({{"job": {}, "key_format": {}, "commitments": [)", json_quoted(ended.job),
                                   json_quoted(key_format_name(ended.result.key_format)));
    const char* separator = "";
    for (const protocol::PartitionProof& batch : ended.result.proofs) {
        for (const std::string& text : commitment_texts(batch.curve, batch.bytes))
            body.append(std::exchange(separator, ", ")).append(json_quoted(text));
    }
    body += "]}\n";
    return {200, "application/json", std::move(body)};
}

Response render_result(Ended ended) {
    if (is_setup(ended.result.key_format)) return render_commitments(ended);
    const std::string job = json_quoted(ended.job);
    const std::string key_format = json_quoted(key_format_name(ended.result.key_format));
    const Proved proved = proofs_of(std::move(ended.result));
    const bool is_zkey = proved.key_format == KeyFormat::zkey;
    std::vector<std::string> partitions;
    for (std::size_t index = 0; index < proved.proofs.size(); ++index) {
        const std::span proof(&proved.proofs[index], 1);
        const std::string bytes = is_zkey ? "" : proofs_to_compressed(proof);
        const std::vector<std::uint8_t> digits(bytes.begin(), bytes.end());
        partitions.push_back(
            fmt::format(R"({{"proof": {}, "public": {}}})",
                        is_zkey ? proofs_to_json(proof) : fmt::format("\"{:02x}\"", fmt::join(digits, "")),
                        publics_to_json({&proved.publics[index], 1})));
    }
    return {200, "application/json",
            fmt::format(R"({{"job": {}, "key_format": {}, "partitions": [{}], "log": {}}})", job, key_format,
                        fmt::join(partitions, ", "), json_quoted(ended.log)) +
                "\n"};
}

Response render_proof(Ended ended) {
    const Proved proved = proofs_of(std::move(ended.result));
    if (proved.key_format == KeyFormat::zkey) return {200, "application/json", proofs_to_json(proved.proofs)};
    return {200, "application/octet-stream", proofs_to_compressed(proved.proofs)};
}

Response render_publics(Ended ended) {
    return {200, "application/json", publics_to_json(proofs_of(std::move(ended.result)).publics)};
}

bool flag_parameter(const Call& call, std::string_view name) {
    const std::string value = lower_case(call.target.parameter(name).value_or("false"));
    if (value != "true" && value != "false") reject(code::bad_request, "'{}' is true or false", name);
    return value == "true";
}

Checking checking_parameter(const Call& call) {
    if (!call.target.parameter("check")) return Checking::by_default;
    return flag_parameter(call, "check") ? Checking::asked : Checking::waived;
}

std::optional<std::uint64_t> number_parameter(const Call& call, std::string_view name, std::uint64_t most) {
    const auto text = call.target.parameter(name);
    if (!text) return std::nullopt;
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text->data(), text->data() + text->size(), number);
    if (error != std::errc{} || *end != '\0' || number == 0 || number > most)
        reject(code::bad_request, "'{}' is a number from 1 to {}", name, most);
    return number;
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

/// Whether a refusal should spare the client its upload. A repeat of an accepted job is another matter: only its
/// content can tell.
bool refuses_early(const Call& call, const protocol::Submit& submit) {
    return !submit.idempotency_key && call.request.body_bytes.value_or(mebibyte) >= mebibyte;
}

/// Empty for a circuit that is unknown. That is left to `Submit`, whose answer says more, unless `must_exist`.
std::optional<protocol::CircuitStatus> circuit_of_job(const Call& call, const std::string& name, bool must_exist) {
    // The coordinator may first have to load a key from `filecoin_params`, and its refusal names a missing one.
    const bool is_filecoin_id = filecoin::Shape::named(name).has_value();
    try {
        return Upstream(call.service.address, call.service.waiter, is_filecoin_id ? submit_patience : call.patience())
            .ask<protocol::CircuitStatus>(protocol::DescribeCircuit{name});
    } catch (const Rejection& rejection) {
        if (rejection.code().name != code::no_such_circuit.name || must_exist || is_filecoin_id) throw;
    }
    return std::nullopt;
}

}  // namespace

Response submit_job(const Call& call) {
    protocol::Submit submit = terms_of_job(call);
    const PolynomialTerms terms{.length = number_parameter(call, "length", max_polynomial_scalars),
                                .checking = checking_parameter(call)};
    const bool early = refuses_early(call, submit), needs_setup = terms.length || terms.checking == Checking::asked;
    if (early && call.status().state != "serving") reject(code::draining, "the cluster takes no new jobs");
    const auto circuit = circuit_of_job(call, submit.circuit, early || needs_setup);
    if (needs_setup && !is_setup(circuit->key_format))
        reject(code::bad_request, "'length' and 'check' are for a KZG setup, but the circuit has a proving key");

    Upload upload(call.service.uploads, call.settings.max_upload_bytes);
    JobInputs job = receive_inputs(call, upload, circuit, terms);
    std::vector<protocol::SharedDescriptor> files;
    for (client::Input& input : job.inputs) {
        submit.witness_names.push_back(std::move(input.name));
        files.push_back(std::move(input.file));
    }
    submit.key_sha256 = job.key_sha256;
    if (!submit.priority) submit.priority = job.priority;

    const auto accepted = as_user(call, submit_patience).ask<protocol::Accepted>(submit, files);
    Response response =
        json_response({{"job", accepted.job}, {"is_new", accepted.is_new}}, accepted.is_new ? 202 : 200);
    // Relative, so that it holds behind a proxy that adds a prefix.
    response.headers.emplace_back("Location", "jobs/" + accepted.job);
    return response;
}

Response list_jobs(const Call& call) {
    protocol::ListJobs list{.before = call.target.parameter("before"), .with_finished = flag_parameter(call, "all")};
    list.limit = number_parameter(call, "limit", protocol::max_listed_jobs).value_or(list.limit);
    const auto jobs = as_user(call, call.patience()).ask<protocol::JobList>(list).jobs;
    return json_response(
        {{"jobs", jobs_to_json(jobs)}, {"next", text_or_null(jobs.size() == list.limit ? jobs.back().job : "")}});
}

Response show_job(const Call& call) { return json_response(job_to_json(summary_after_wait(call))); }

Response cancel_job(const Call& call) {
    Upstream upstream = as_user(call, call.patience());
    upstream.ask<protocol::Done>(protocol::Cancel{job_in_path(call)});
    return json_response(job_to_json(summary_of_job(upstream, call)));
}

Response show_result(const Call& call) { return show_ended(call, render_result); }
Response show_proof(const Call& call) { return show_ended(call, render_proof); }
Response show_publics(const Call& call) { return show_ended(call, render_publics); }

}  // namespace millrace::http
