#include "client/polynomials.hpp"

#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/formats/kzg/commitments.hpp"
#include "common/formats/kzg/records.hpp"
#include "common/segment/batch.hpp"

namespace millrace::client {

KzgShape setup_shape(const protocol::CircuitStatus& circuit) {
    const auto* setup = std::get_if<KzgShape>(&circuit.shape);
    if (setup == nullptr) {
        fail(Fault::input,
             "circuit '{}' has a proving key, which proves witnesses. Commitments need a KZG setup: a .ptau or a "
             "trusted_setup.txt",
             printable(circuit.name));
    }
    return *setup;
}

void PolynomialSet::add(MappedFile file) {
    const std::string name = file.name();
    const auto added = files_.emplace_back(std::move(file), setup_, length_).polynomials();
    if (polynomials_.size() + added.size() > max_job_polynomials) {
        fail(Fault::input, "{} takes the job past {} polynomials, which is the most that one holds", name,
             max_job_polynomials);
    }
    polynomials_.insert(polynomials_.end(), added.begin(), added.end());
}

void PolynomialSet::check_unchanged() const {
    for (const PolynomialFile& file : files_) file.check_unchanged();
}

void check_polynomial_count(std::uint64_t count) {
    if (count == 0 || count > max_job_polynomials)
        fail(Fault::input, "a job has 1 to {} polynomials, not {}", max_job_polynomials, count);
}

void check_job(const KzgRequest& request, std::uint64_t count, const KzgShape& setup, std::string_view setup_name) {
    check_request(request, setup, printable(setup_name));
    constexpr std::uint64_t max_result_bytes = 64 * mebibyte;
    if (const std::uint64_t most = max_result_bytes / record_bytes(setup.curve, request.parts); count > most)
        fail(Fault::input,
             "the job has {} polynomials, but the results of only {} fit in one. Divide them among several jobs", count,
             most);
}

std::vector<std::span<const Polynomial>> job_batches(std::span<const Polynomial> polynomials, KzgParts parts) {
    check_polynomial_count(polynomials.size());
    auto batches = split_into_batches(polynomials, parts);
    if (batches.size() > protocol::max_partitions) {
        fail(Fault::input, "the polynomials make {} batches, but a job has at most {}. Divide them among several jobs",
             batches.size(), protocol::max_partitions);
    }
    return batches;
}

std::vector<Input> batch_inputs(std::span<const Polynomial> polynomials, const KzgRequest& request) {
    std::vector<Input> inputs;
    for (const auto batch : job_batches(polynomials, request.parts))
        inputs.push_back({protocol::share(make_batch_file(batch, request)), fmt::format("batch {}", inputs.size())});
    return inputs;
}

}  // namespace millrace::client
