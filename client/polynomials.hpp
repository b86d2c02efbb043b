#pragma once

#include "client/client.hpp"
#include "common/formats/kzg/polynomials.hpp"

/// What every way in does with a job of commitments, before and after the cluster has it.
namespace millrace::client {

/// What `check_polynomial` needs of a circuit. Throws `Fault::input` unless it is a setup.
KzgShape setup_shape(const protocol::CircuitStatus& circuit);

/// The polynomials of one job, from any number of files.
class PolynomialSet {
public:
    /// `length` is as for `PolynomialFile`.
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

/// Throws `Fault::input` for a number of polynomials that no job has.
void check_polynomial_count(std::uint64_t count);

/// A job's partitions. Throws `Fault::input` if it is past a job's limits.
std::vector<std::span<const Polynomial>> job_batches(std::span<const Polynomial> polynomials);

/// What `Submit` carries. It depends on the scalars alone, and not on how files spelled or divided them.
std::vector<Input> batch_inputs(std::span<const Polynomial> polynomials, Checking checking);

}  // namespace millrace::client
