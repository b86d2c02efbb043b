#pragma once

#include <gtest/gtest.h>

#include <filesystem>

#include "common/formats/snarkjs/snarkjs_json.hpp"
#include "common/formats/snarkjs/zkey.hpp"
#include "gpu_worker/groth16/prover.hpp"
#include "synth_worker/synthesis/synthesiser.hpp"
#include "tests/support/derived_prover.hpp"
#include "tests/support/heap_partition.hpp"

namespace millrace::testing {

/// A key on a back end and a witness in pinned segments, all in this process.
/// Link millrace_groth16, millrace_synthesis and millrace_formats.
class LoadedCase {
public:
    LoadedCase(Backend& backend, const std::filesystem::path& key, const std::filesystem::path& witness,
               VectorForm form = VectorForm::packed)
        : backend_(backend),
          key_(key),
          matrices_(build_matrices(key_)),
          segments_({matrices_.key().wires, matrices_.rows(), form}, 4 * min_segment_bytes) {
        Synthesiser().synthesise(matrices_, MappedFile(witness), form, segments_.writable(), {});
        partition_ = read_partition(segments_.readable(), {});
        prover_ = with_curve(matrices_.key().curve,
                             [&]<class Curve>(Curve) { return make_prover(backend, read_proving_key<Curve>(key_)); });
        for (const auto segment : segments_.readable()) backend.pin(segment);
    }
    LoadedCase(const LoadedCase&) = delete;
    LoadedCase& operator=(const LoadedCase&) = delete;

    ~LoadedCase() {
        for (const auto segment : segments_.readable()) backend_.unpin(segment);
    }

    LoadedCase& derive(DerivedFrom source) {
        prover_ = with_curve(matrices_.key().curve, [&]<class Curve>(Curve) {
            return derived_prover(backend_, read_proving_key<Curve>(key_), *prover_,
                                  source == DerivedFrom::matrices ? &matrices_ : nullptr);
        });
        return *this;
    }

    ProofOutcome prove(const Blinding& blinding) {
        return prover_->prove(partition_, blinding, [] {});
    }

private:
    Backend& backend_;
    MappedFile key_;
    Matrices matrices_;
    HeapSegments segments_;
    PartitionView partition_;
    std::unique_ptr<Prover> prover_;
};

/// With r = s = 0, the back end must give the folder's proof_r0_s0.json and public.json.
inline void expect_exact_proof(LoadedCase& loaded, const std::filesystem::path& folder) {
    SCOPED_TRACE(folder.filename());
    const ProofOutcome outcome = loaded.prove({Blinding::Kind::given});
    EXPECT_TRUE(outcome.valid);
    EXPECT_EQ(outcome.publics, read_publics_json(MappedFile(folder / "public.json")).at(0));
    with_curve(outcome.proof.curve, [&]<class Curve>(Curve) {
        EXPECT_TRUE(outcome.proof.as<Curve>() ==
                    read_proofs_json<Curve>(MappedFile(folder / "proof_r0_s0.json")).at(0));
    });
}

inline void expect_exact_proof(Backend& backend, const std::filesystem::path& folder,
                               VectorForm form = VectorForm::packed) {
    LoadedCase loaded(backend, folder / "circuit.zkey", folder / "witness.wtns", form);
    expect_exact_proof(loaded, folder);
}

inline void expect_exact_derived_proof(Backend& backend, const std::filesystem::path& folder, DerivedFrom source,
                                       VectorForm form = VectorForm::packed) {
    LoadedCase loaded(backend, folder / "circuit.zkey", folder / "witness.wtns", form);
    expect_exact_proof(loaded.derive(source), folder);
}

}  // namespace millrace::testing
