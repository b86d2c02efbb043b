#pragma once

#include "client/client.hpp"
#include "common/formats/kzg/polynomials.hpp"
#include "common/segment/kzg_request.hpp"

/// The handling of commitment jobs that the commands, the library and the gateway share.
namespace millrace::client {

/// What `check_polynomial` needs of a circuit. Throws `Fault::input` unless it is a setup.
KzgShape setup_shape(const protocol::CircuitStatus& circuit);

/// The polynomials of one job, from any number of files.
class PolynomialSet {
public:
    /// `length` cuts each file into polynomials of that many scalars. Without it, each file is one polynomial.
    PolynomialSet(const KzgShape& setup, std::optional<std::uint64_t> length) : setup_(setup), length_(length) {}

    void add(MappedFile file);

    [[nodiscard]] std::span<const Polynomial> all() const { return polynomials_; }
    /// Call it once the polynomials have been copied.
    void check_unchanged() const;

private:
    KzgShape setup_;
    std::optional<std::uint64_t> length_;
    std::vector<PolynomialFile> files_;
    std::vector<Polynomial> polynomials_;
};

/// Throws `Fault::input` unless a job may have this many polynomials.
void check_polynomial_count(std::uint64_t count);

/// Throws `Fault::input` unless the setup can serve the request, and the results of so many polynomials fit in a job.
void check_job(const KzgRequest& request, std::uint64_t count, const KzgShape& setup, std::string_view setup_name);

/// A job's partitions. Throws `Fault::input` if it is past a job's limits.
std::vector<std::span<const Polynomial>> job_batches(std::span<const Polynomial> polynomials, KzgParts parts = {});

/// What `Submit` carries. It depends on the scalars alone, and not on how files spelled or divided them.
std::vector<Input> batch_inputs(std::span<const Polynomial> polynomials, const KzgRequest& request);

}  // namespace millrace::client
