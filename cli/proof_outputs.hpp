#pragma once

#include <optional>

#include "common/os/output_file.hpp"
#include "common/protocol/types.hpp"

namespace millrace::cli {

/// Returns an output's path, unless a key, a witness or a circuit is there: then the arguments must have been mixed up.
/// `replaceable` is the kind that the output itself is, such as "wtns".
const std::string& unless_precious(const std::string& path, std::string_view replaceable = {});

struct OutputPaths {
    std::string proof;
    std::optional<std::string> publics;
    /// Empty if not wanted.
    std::string timings;
};

/// The files that a job's result goes to. All of them appear, whole, or none does.
class ProofOutputs {
public:
    /// Throws if one cannot be written, or if two are the same file.
    explicit ProofOutputs(const OutputPaths& paths);

    void check_distinct_from(const Descriptor& input);
    void commit(const protocol::JobResult& result);

private:
    /// Those that are wanted.
    [[nodiscard]] std::vector<OutputFile*> files();

    OutputFile proof_;
    std::optional<OutputFile> publics_, timings_;
};

/// Where a job's commitments go: to standard output.
class CommitmentOutputs {
public:
    /// `timings` is as in `OutputPaths`. Throws if it cannot be written.
    explicit CommitmentOutputs(const std::string& timings);

    void check_distinct_from(const Descriptor& input) const;
    void commit(const protocol::JobResult& result);

private:
    std::optional<OutputFile> timings_;
};

}  // namespace millrace::cli
