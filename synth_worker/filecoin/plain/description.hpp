#pragma once

#include "common/filecoin/partition.hpp"
#include "synth_worker/filecoin/plain/system.hpp"

/// What the plain system says of a whole circuit.
namespace millrace::filecoin {

/// Passes on every row, and every wire's value from the constant one on. It runs on one thread.
void describe(const Partition& partition, const PlainSystem::Sinks& sinks);

/// Which wires appear in A and in B, as `write_densities` stores them. It describes only the prologue and one step.
Descriptor densities_of(const Shape& shape);

}  // namespace millrace::filecoin
