#include "common/formats/kzg/commitments.hpp"

#include "client/library/arguments.hpp"
#include "client/library/job.hpp"
#include "client/library/result_text.hpp"
#include "client/polynomials.hpp"
#include "common/formats/kzg/records.hpp"

using namespace millrace;
using namespace millrace::library;
using namespace millrace::protocol;

namespace {

std::vector<Polynomial> read_polynomials(const CircuitStatus& circuit, const millrace_polynomial* given,
                                         std::size_t count) {
    const KzgShape setup = client::setup_shape(circuit);
    std::vector<Polynomial> polynomials;
    polynomials.reserve(count);
    for (const millrace_polynomial& each : std::span(required(given, "polynomials"), count)) {
        const std::string name = fmt::format("polynomial {}", polynomials.size());
        if (each.length == 0 || each.length > max_polynomial_scalars)
            fail(Fault::input, "{} has {} scalars, but the setup has {} points", name, each.length, setup.points);
        polynomials.emplace_back(static_cast<const std::byte*>(required(each.scalars, "scalars")),
                                 each.length * MILLRACE_SCALAR_BYTES);
        check_polynomial(polynomials.back(), setup, name);
    }
    return polynomials;
}

KzgRequest read_request(const millrace_polynomial_options& options, const CircuitStatus& circuit, std::size_t count) {
    if (options.check != 0 && options.no_check != 0)
        fail(Fault::input, "`check` and `no_check` are both set. Set at most one");
    KzgRequest request(options.no_check != 0 ? Checking::waived
                       : options.check != 0  ? Checking::asked
                                             : Checking::by_default);
    for (const auto& [is_wanted, part] : {std::pair{options.open_at != nullptr, KzgParts::opening},
                                          {options.cell_proofs != 0, KzgParts::cell_proofs},
                                          {options.cells != 0, KzgParts::cells},
                                          {options.blob_proof != 0, KzgParts::blob_proof}}) {
        if (is_wanted) request.parts.bits |= part;
    }
    if (const auto* point = static_cast<const std::byte*>(options.open_at))
        std::reverse_copy(point, point + sizeof(Scalar), reinterpret_cast<std::byte*>(&request.point));
    client::check_polynomial_count(count);
    client::check_job(request, count, client::setup_shape(circuit), fmt::format("circuit '{}'", circuit.name));
    return request;
}

client::SubmitOptions read_wishes(const millrace_polynomial_options& options, const CircuitStatus& circuit) {
    return {.priority = read_priority(options.priority),
            .deadline_ms = options.deadline_ms != 0 ? std::optional(options.deadline_ms) : std::nullopt,
            .key_sha256 = circuit.key_sha256};
}

}  // namespace

millrace_status millrace_commit_polynomials(millrace_circuit* setup, const millrace_polynomial* polynomials,
                                            size_t count, const millrace_polynomial_options* options,
                                            int64_t timeout_ms, void* commitments, size_t size_bytes) {
    return guarded([&] {
        const Deadline deadline(timeout_ms);
        const auto chosen = read_options(options);
        if (chosen.idempotency_key != nullptr)
            fail(Fault::input, "only millrace_submit_polynomials takes an `idempotency_key`");
        const CircuitStatus& status = required(setup, "setup")->status;
        const KzgRequest request = read_request(chosen, status, count);
        const auto checked = read_polynomials(status, polynomials, count);
        const std::size_t needed_bytes = count * record_bytes(curve_of(status.shape), request.parts);
        required(commitments, "commitments");
        if (size_bytes < needed_bytes)
            fail(Fault::input, "{} commitments take {} bytes, but `size_bytes` is {}", count, needed_bytes, size_bytes);
        try {
            client::Client client(setup->cluster->address, deadline.hooks("the commitments"));
            const std::string joined = result_text(
                client.commit(status.name, checked, request, read_wishes(chosen, status)), MILLRACE_RESULT_COMMITMENTS);
            if (joined.size() != needed_bytes) fail(Fault::system, "the cluster gave another number of commitments");
            std::memcpy(commitments, joined.data(), needed_bytes);

        } catch (const Refusal& refusal) {
            if (refusal.reason() == Reason::no_such_circuit || refusal.reason() == Reason::other_key)
                setup->origin.check_alive();
            throw;
        }
    });
}

millrace_status millrace_submit_polynomials(millrace_circuit* setup, const millrace_polynomial* polynomials,
                                            size_t count, const millrace_polynomial_options* options,
                                            millrace_job** job) {
    return guarded([&] {
        auto& handle = cleared(job, "job");
        const auto chosen = read_options(options);
        const CircuitStatus& status = required(setup, "setup")->status;
        const KzgRequest request = read_request(chosen, status, count);
        client::Submission submission{status.name,
                                      client::batch_inputs(read_polynomials(status, polynomials, count), request),
                                      read_wishes(chosen, status)};
        if (chosen.idempotency_key != nullptr) submission.options.idempotency_key = chosen.idempotency_key;
        handle = new millrace_job{std::make_shared<Job>(*setup, submission.request(true), submission.files(), 0)};
    });
}
