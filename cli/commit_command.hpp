#pragma once

#include "cli/programs.hpp"
#include "common/segment/kzg_request.hpp"

namespace millrace::cli {

/// The flags that say what to do with files of polynomials.
struct PolynomialFlags {
    std::optional<std::uint64_t> length;
    Checking checking = Checking::by_default;
    bool blob = false, cells = false, blob_proof = false;
    std::optional<std::string> at;

    [[nodiscard]] KzgRequest request() const;
};

struct CommitOptions {
    /// The setup comes first, unless there is a `circuit`.
    std::vector<std::string> files;
    std::optional<std::string> circuit;
    PolynomialFlags polynomials;
    /// Empty if not wanted.
    std::string timings;
};

/// `millrace commit`, `open` and `blob`. Returns 0, or throws.
int run_commit(const CommitOptions& options, const ClusterFlags& flags);

}  // namespace millrace::cli
