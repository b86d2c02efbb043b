#include "gateway/http/submission.hpp"

#include "client/submission/job_files.hpp"
#include "common/filecoin/shape.hpp"
#include "common/formats/kzg/polynomials.hpp"
#include "gateway/http/parameters.hpp"

namespace millrace::http {
namespace {

constexpr std::size_t max_key_bytes = 1024;
/// The coordinator answers once the inputs are hashed and on disk.
constexpr std::chrono::minutes submit_patience{10};

KzgRequest kzg_parameters(const Call& call) {
    KzgRequest request;
    if (call.target.parameter("check"))
        request.checking = flag_parameter(call, "check") ? Checking::asked : Checking::waived;
    for (const auto& [name, part] :
         {std::pair{"blob", KzgParts::cell_proofs}, {"cells", KzgParts::cells}, {"blob_proof", KzgParts::blob_proof}}) {
        if (flag_parameter(call, name)) request.parts.bits |= part;
    }
    if (const auto point = call.target.parameter("at")) {
        request.parts.bits |= KzgParts::opening;
        try {
            request.point = parse_opening_point(*point, "'at'");
        } catch (const Error& error) {
            throw Rejection(code::bad_request, error.what());
        }
    }
    return request;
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

protocol::Accepted accept_job(const Call& call, std::optional<Operation> only) {
    const std::string name = call.target.parameter("circuit").value_or("");
    if (name.empty()) reject(code::bad_request, "name the job's circuit, with ?circuit=NAME");
    const client::SubmitOptions terms = terms_of_job(call);
    client::JobFiles given{.missing_request = "a part named request beside them",
                           .length = number_parameter(call, "length", max_polynomial_scalars),
                           .kzg = kzg_parameters(call)};
    const bool early = refuses_early(call, terms),
               needs_setup = given.length || given.kzg.checking == Checking::asked || given.kzg.parts.any();
    if (early && call.status().state != "serving") reject(code::draining, "the cluster takes no new jobs");
    protocol::CircuitStatus circuit = circuit_of_job(call, name, early || needs_setup);
    const bool commits = operation_of(circuit.shape) == Operation::commit;
    if (needs_setup && !commits)
        reject(code::bad_request,
               "'length', 'check', 'at' and 'blob' are for a KZG setup, but the circuit has a proving key");

    if (only && *only != operation_of(circuit.shape))
        reject(code::bad_request, "the circuit is a KZG setup, which gives no proofs. Use /v1/jobs");
    Upload upload(call.service.uploads, call.settings.max_upload_bytes);
    receive_files(call, upload, !circuit.filecoin.empty(), given);
    // Polynomials and payloads are decoded in memory, so large uploads of them take turns.
    std::unique_lock turn(call.service.uploads.decoding, std::defer_lock);
    if ((commits || !circuit.filecoin.empty()) && upload.size_bytes() > mebibyte) turn.lock();
    bool is_first_try = true;
    return client::across_replacements([&] {
        if (!std::exchange(is_first_try, false)) circuit = circuit_of_job(call, name, true);
        client::Submission job;
        try {
            job = client::prepare_submission(circuit, given, terms);
        } catch (const Error& error) {
            throw Rejection(error.fault() == Fault::input ? code::bad_input : code::unavailable, error.what());
        }
        return call.ask<protocol::Accepted>(job.request(false), submit_patience, job.files());
    });
}

}  // namespace millrace::http
