// The routes under /v1/jobs. Each asks the coordinator as the request's user, so it decides what that user may see.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include <poll.h>
#include "client/results.hpp"
#include "client/submission/job_files.hpp"
#include "common/base/units.hpp"
#include "common/filecoin/shape.hpp"
#include "common/formats/format_table.hpp"
#include "common/formats/json.hpp"
#include "common/formats/json_output.hpp"
#include "common/formats/kzg/commitments.hpp"
#include "common/os/descriptor_reserve.hpp"
#include "common/status_json/status_json.hpp"
#include "gateway/http/routes.hpp"
#include "gateway/http/uploads.hpp"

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

const std::string& job_in_path(const Call& call) { return call.target.path.at(2); }

JobSummary summary_of_job(const Call& call) {
    return call.ask<protocol::JobList>(protocol::ListJobs{.only = job_in_path(call)}).jobs.at(0);
}

bool has_ended(const JobSummary& job) { return job.state != "queued" && job.state != "running"; }

JobSummary summary_after_wait(const Call& call) {
    const std::chrono::milliseconds wait(call.target.duration_ms("wait", max_wait_ms).value_or(0));
    JobSummary job = summary_of_job(call);
    // A wait holds descriptors, which submissions may need more.
    if (has_ended(job) || wait.count() == 0 || descriptors_now() != Descriptors::plenty) return job;
    if (auto link = client::Link::try_open(call.service.address, protocol::AsGateway{call.user})) {
        link->send(protocol::AwaitJob{.job = job.job, .wants_result = false});
        call.service.waiter.wait(link->descriptor(), POLLIN, from_now(wait), call.client);
    }
    return summary_of_job(call);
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

Response show_ended(const Call& call, Response (*render)(const Ended&)) {
    const JobSummary job = summary_after_wait(call);
    if (!has_ended(job)) reject(code::unfinished, "job {} is {}. Ask again, with ?wait=30s", job.job, job.state);
    if (job.failure) throw Rejection({job_error_code(*job.failure), code::refused.status}, job.failure->message);
    const auto respond = [&] {
        const Ended ended = ending_of(job, call);
        Response response = render(ended);
        if (!ended.key_sha256.empty()) response.headers.emplace_back("Millrace-Key-SHA256", ended.key_sha256);
        return response;
    };
    return job.result_bytes <= max_unqueued_result_bytes ? respond() : call.service.large_responses.in_turn(respond);
}

const Proofs& proofs_of(const Ended& ended) {
    const auto* proofs = std::get_if<Proofs>(&ended.result);
    if (proofs == nullptr) reject(code::bad_request, "the job gave commitments, and no proof. They are in its /result");
    return *proofs;
}

std::string members_of(const Commitments& commitments, const Ended&) {
    return fmt::format(R"("commitments": ["{}"])",
                       fmt::join(commitment_texts(commitments.curve, commitments.joined), R"(", ")"));
}

std::string members_of(const Proofs& all, const Ended& ended) {
    std::vector<std::string> partitions;
    for (std::size_t index = 0; index < all.proofs.size(); ++index) {
        const Proofs one{all.encoding, {all.proofs[index]}, {all.publics[index]}};
        std::string proof = client::render(one, client::ProofForm::usual);
        if (one.encoding != ProofEncoding::snarkjs_json)
            proof = fmt::format("\"{:02x}\"", fmt::join(std::vector<std::uint8_t>(proof.begin(), proof.end()), ""));
        partitions.push_back(fmt::format(R"({{"proof": {}, "public": {}}})", proof,
                                         client::render(one, client::ProofForm::publics_json)));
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

Response render_proof(const Ended& ended) {
    const Proofs& proofs = proofs_of(ended);
    return {200, proofs.encoding == ProofEncoding::snarkjs_json ? "application/json" : "application/octet-stream",
            client::render(proofs, client::ProofForm::usual)};
}

Response render_publics(const Ended& ended) {
    return {200, "application/json", client::render(proofs_of(ended), client::ProofForm::publics_json)};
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

client::SubmitOptions terms_of_job(const Call& call) {
    client::SubmitOptions submit{.deadline_ms = call.target.duration_ms("deadline", protocol::max_deadline_ms)};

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
bool refuses_early(const Call& call, const client::SubmitOptions& submit) {
    return !submit.idempotency_key && call.request.body_bytes.value_or(mebibyte) >= mebibyte;
}

/// Unless `must_exist`, an unknown circuit has only its name, and is left to `Submit`, whose answer says more.
protocol::CircuitStatus circuit_of_job(const Call& call, const std::string& name, bool must_exist) {
    // The coordinator may first have to load a key from `filecoin_params`, and its refusal names a missing one.
    const bool is_filecoin_id = filecoin::Shape::named(name).has_value();
    try {
        return call.ask<protocol::CircuitStatus>(protocol::DescribeCircuit{name},
                                                 is_filecoin_id ? submit_patience : call.patience());
    } catch (const Rejection& rejection) {
        if (rejection.code().name != code::no_such_circuit.name || must_exist || is_filecoin_id) throw;
    }
    return {.name = name};
}

/// Filecoin's payloads share one file, since a job may have thousands.
void receive_files(const Call& call, Upload& upload, bool is_filecoins, client::JobFiles& given) {
    std::vector<Upload::Part> parts;
    is_filecoins ? void(parts = upload.receive_joined(call.request)) : upload.receive(call.request);
    const std::size_t count = is_filecoins ? parts.size() : upload.files().size();
    for (std::size_t index = 0; index < count; ++index) {
        const std::string name = count == 1 ? "the upload" : fmt::format("part {} of the upload", index + 1);
        if (!is_filecoins) {
            given.files.push_back({name, upload.files()[index]});
        } else if (const Upload::Part& part = parts[index]; !part.is_request) {
            given.files.push_back({name, upload.files().front(), part.offset, part.size_bytes});
        } else if (std::exchange(given.request, client::JobFile{"the request", upload.files().front(), part.offset,
                                                                part.size_bytes})) {
            reject(code::bad_input, "the upload has two parts named request");
        }
    }
}

}  // namespace

Response submit_job(const Call& call) {
    const std::string name = call.target.parameter("circuit").value_or("");
    if (name.empty()) reject(code::bad_request, "name the job's circuit, with ?circuit=NAME");
    const client::SubmitOptions terms = terms_of_job(call);
    client::JobFiles given{.missing_request = "a part named request beside them",
                           .length = number_parameter(call, "length", max_polynomial_scalars),
                           .checking = checking_parameter(call)};
    const bool early = refuses_early(call, terms), needs_setup = given.length || given.checking == Checking::asked;
    if (early && call.status().state != "serving") reject(code::draining, "the cluster takes no new jobs");
    protocol::CircuitStatus circuit = circuit_of_job(call, name, early || needs_setup);
    const bool commits = operation_of(circuit.shape) == Operation::commit;
    if (needs_setup && !commits)
        reject(code::bad_request, "'length' and 'check' are for a KZG setup, but the circuit has a proving key");

    Upload upload(call.service.uploads, call.settings.max_upload_bytes);
    receive_files(call, upload, !circuit.filecoin.empty(), given);
    // Polynomials and payloads are decoded in memory, so large uploads of them take turns.
    std::unique_lock turn(call.service.uploads.decoding, std::defer_lock);
    if ((commits || !circuit.filecoin.empty()) && upload.size_bytes() > mebibyte) turn.lock();
    bool is_first_try = true;
    const auto accepted = client::across_replacements([&] {
        if (!std::exchange(is_first_try, false)) circuit = circuit_of_job(call, name, true);
        client::Submission job;
        try {
            job = client::prepare_submission(circuit, given, terms);
        } catch (const Error& error) {
            throw Rejection(error.fault() == Fault::input ? code::bad_input : code::unavailable, error.what());
        }
        return call.ask<protocol::Accepted>(job.request(false), submit_patience, job.files());
    });
    Response response =
        json_response({{"job", accepted.job}, {"is_new", accepted.is_new}}, accepted.is_new ? 202 : 200);
    // Relative, so that it holds behind a proxy that adds a prefix.
    response.headers.emplace_back("Location", "jobs/" + accepted.job);
    return response;
}

Response list_jobs(const Call& call) {
    protocol::ListJobs list{.before = call.target.parameter("before"), .with_finished = flag_parameter(call, "all")};
    list.limit = number_parameter(call, "limit", protocol::max_listed_jobs).value_or(list.limit);
    const auto jobs = call.ask<protocol::JobList>(list).jobs;
    return json_response(
        {{"jobs", jobs_to_json(jobs)}, {"next", text_or_null(jobs.size() == list.limit ? jobs.back().job : "")}});
}

Response show_job(const Call& call) { return json_response(job_to_json(summary_after_wait(call))); }

Response cancel_job(const Call& call) {
    static_cast<void>(call.ask<protocol::Done>(protocol::Cancel{job_in_path(call)}));
    return json_response(job_to_json(summary_of_job(call)));
}

Response show_result(const Call& call) { return show_ended(call, render_result); }
Response show_proof(const Call& call) { return show_ended(call, render_proof); }
Response show_publics(const Call& call) { return show_ended(call, render_publics); }

}  // namespace millrace::http
