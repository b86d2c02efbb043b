#pragma once

#include <boost/json/object.hpp>
#include <functional>

#include "cli/bench_command.hpp"
#include "common/os/child_process.hpp"

namespace millrace {

struct SynthesisReport {
    boost::json::object figures;

    [[nodiscard]] std::string to_text() const;
    [[nodiscard]] std::string to_json() const;
};

/// A synthesis process that times so many runs on a partition file, and prints its figures.
using SynthesisCommand =
    std::function<ChildProcess::Command(const std::string& id, unsigned runs, const Descriptor& partition)>;

/// Fabricates a request, reads and verifies it as `submit` does, and times the synthesis of its first partition.
SynthesisReport run_synthesis_benchmark(const BenchOptions& options, const SynthesisCommand& command);

}  // namespace millrace
