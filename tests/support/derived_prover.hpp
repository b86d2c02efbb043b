#pragma once

#include <gtest/gtest.h>

#include "common/os/shared_memory.hpp"
#include "gpu_worker/derivation/derived_file.hpp"
#include "gpu_worker/derivation/probe.hpp"
#include "gpu_worker/groth16/prover.hpp"

namespace millrace::testing {

/// What a key is derived from, besides itself.
enum class DerivedFrom : std::uint8_t { key_alone, matrices };

/// Derives the key on the back end, and loads the result there. Link millrace_derivation.
template <class Curve>
std::unique_ptr<Prover> derived_prover(Backend& backend, const ProvingKey<Curve>& key, Prover& ordinary,
                                       const Matrices* matrices) {
    Descriptor file = create_memory_file("test");
    DerivationControl control;
    control.is_urgent = true;
    write_derived_key(
        file, key, matrices, [&](auto probe) { return prove_probe(ordinary, probe); }, backend, control);
    EXPECT_EQ(control.butterflies_done, control.butterflies_in_all);
    const DerivedFile derived(std::move(file));
    auto prover = make_prover(backend, std::get<ProvingKey<Curve>>(derived.applied_to(key)));
    EXPECT_TRUE(prover->is_derived());
    derived.check(*prover);
    return prover;
}

}  // namespace millrace::testing
