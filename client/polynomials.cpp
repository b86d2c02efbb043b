#include "client/polynomials.hpp"

#include "common/base/printable.hpp"
#include "common/formats/kzg/commitments.hpp"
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

std::vector<std::span<const Polynomial>> job_batches(std::span<const Polynomial> polynomials) {
    check_polynomial_count(polynomials.size());
    auto batches = split_into_batches(polynomials);
    if (batches.size() > protocol::max_partitions) {
        fail(Fault::input, "the polynomials make {} batches, but a job has at most {}. Divide them among several jobs",
             batches.size(), protocol::max_partitions);
    }
    return batches;
}

std::vector<Input> batch_inputs(std::span<const Polynomial> polynomials, Checking checking) {
    std::vector<Input> inputs;
    for (const auto batch : job_batches(polynomials))
        inputs.push_back({protocol::share(make_batch_file(batch, checking)), fmt::format("batch {}", inputs.size())});
    return inputs;
}

}  // namespace millrace::client
