#pragma once

#include <optional>

#include "common/os/output_file.hpp"
#include "common/protocol/types.hpp"

namespace millrace::cli {

/// Returns `path`, but throws if it holds a key, a witness or a circuit, since the arguments were then mixed up.
/// `replaceable` is the output's own kind, such as "wtns", which may be overwritten.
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

    /// `flag` is the value of --config, if any.
    void check_distinct_from_config(const std::string& flag);

    void check_distinct_from(const Descriptor& input);
    void commit(const protocol::JobResult& result);

private:
    [[nodiscard]] std::vector<OutputFile*> files();

    OutputFile proof_;
    std::optional<OutputFile> publics_, timings_;
};

/// Where a job's commitments go: to standard output.
class CommitmentOutputs {
public:
    /// `timings` is a path, or empty for no file. Throws if it cannot be written.
    explicit CommitmentOutputs(const std::string& timings);

    void check_distinct_from(const Descriptor& input) const;
    void commit(const protocol::JobResult& result);

private:
    std::optional<OutputFile> timings_;
};

}  // namespace millrace::cli
