#pragma once

#include <filesystem>

#include "cli/bench/report.hpp"
#include "cli/bench_command.hpp"

namespace millrace {

/// Times the program `millrace`, and the peer if there is one, in turns. Every proof is verified: an invalid one, or
/// a prover that fails, is a `Fault::job`.
BenchReport run_benchmark(const BenchOptions& options, const std::filesystem::path& millrace);

}  // namespace millrace
