#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/units.hpp"

/// Drives the real scheduler through simulated time, on a host whose memory is contended. The defaults are a Filecoin
/// PoRep prover's: jobs of ten partitions that never run out, on 96 cores with 200 GB/s.
///
/// The contention model. A synthesis and an upload each ask a node's memory for a fixed rate. With x the sum of what
/// the others ask, over the node's bandwidth, each runs 1 + x + x^4 / 20 times as long as it would alone. An upload
/// from another node also takes twice as long. Kernels are not slowed, but cannot start before their upload ends.
namespace millrace::simulator {

struct Node {
    unsigned cores = 96;
    double bandwidth_gb_s = 200;
    unsigned devices = 1;
};

/// What one partition's synthesis costs. The defaults are bellperson's, as cuzk's developers measured it.
struct Synthesis {
    /// On one core, alone.
    double seconds = 30;
    /// The share of that time that is spent on the witness, before a lease is needed.
    double witness_share = 0.5;
    double gb_s = 8;
    std::uint64_t matrices_bytes = 6 * gibibyte, witness_bytes = 4 * gibibyte;
    std::uint64_t lease_bytes = 16 * gibibyte, filled_bytes = gibibyte / 2;
};

struct Scenario {
    std::vector<Node> nodes{Node{}};
    double kernels_s = 3.7;
    Synthesis synthesis;
    double upload_gb_s = 50;
    /// Until then nothing slows anything.
    double contention_from_s = 0;
    /// Synthesis varies by this standard deviation, and kernels by a third of it.
    double jitter = 0.1;
    std::uint64_t budget_bytes = 700 * gibibyte;
    /// The configuration's `synthesis_slots`; 0 to pace.
    unsigned slots = 0;
    double ramp_up_s = 1200, measured_s = 3600;
    /// A critical job of one partition comes this often.
    std::optional<double> critical_every_s;
    std::uint64_t seed = 1;
};

/// After ramp-up, unless it says otherwise.
struct Outcome {
    /// The share of the devices' time in kernels.
    double busy = 0;
    double mean_synthesis_s = 0;
    /// Syntheses running at once, and filled partitions that wait for a device.
    double mean_synthesising = 0, mean_waiting = 0;
    /// The share of partitions that were read from another node's memory.
    double crossed = 0;
    std::uint64_t destroyed_segments = 0;
    /// Over the whole run, by the model's own account.
    std::uint64_t peak_bytes = 0;
    unsigned critical_jobs = 0;
    /// The most that any critical job waited for anything but its own synthesis, upload and kernels.
    double worst_critical_wait_s = 0;
};

/// A seed replays a run.
Outcome simulate(const Scenario& scenario);

struct FixedSetting {
    unsigned slots = 0;
    Outcome outcome;
};

struct NamedScenario {
    std::string name;
    Scenario scenario;
};

/// The hosts that the documentation quotes and the tests hold to their targets.
std::vector<NamedScenario> standard_scenarios();

/// The number of slots that keeps the devices busiest, tried upwards in steps of about a tenth until four are no
/// better.
FixedSetting best_fixed_setting(Scenario scenario);

}  // namespace millrace::simulator
