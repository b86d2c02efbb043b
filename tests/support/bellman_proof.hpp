#pragma once

#include <gtest/gtest.h>

#include "common/formats/bellman/compressed_proof.hpp"
#include "common/formats/bellman/decoded_key.hpp"
#include "common/formats/integer_text.hpp"
#include "common/formats/json.hpp"
#include "common/formats/snarkjs/snarkjs_json.hpp"
#include "common/os/shared_memory.hpp"
#include "gpu_worker/groth16/prover.hpp"
#include "synth_worker/synthesis/preparation.hpp"
#include "synth_worker/synthesis/synthesiser.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/derived_prover.hpp"
#include "tests/support/heap_partition.hpp"

namespace millrace::testing {

/// One of `bellman_cases` on a back end. Link millrace_groth16, millrace_synthesis and millrace_formats.
class BellmanCase {
public:
    BellmanCase(Backend& backend, const std::filesystem::path& folder, const std::string& r1cs_name = "circuit.r1cs")
        : backend_(backend), folder_(folder) {
        const MappedFile r1cs(folder / r1cs_name);
        Descriptor decoded = create_memory_file("test");
        std::vector<Descriptor> built = prepare_key(MappedFile(folder / "circuit.params"), &r1cs, &decoded);
        matrices_.emplace(std::move(built.at(0)));
        points_.emplace(std::move(decoded), "the key");
        densities_.emplace(std::move(built.at(1)), "the densities");
        prover_ = make_prover(backend, read_decoded_key(*points_, *densities_));
    }

    BellmanCase& derive(DerivedFrom source) {
        prover_ = derived_prover(backend_, read_decoded_key(*points_, *densities_), *prover_,
                                 source == DerivedFrom::matrices ? &*matrices_ : nullptr);
        return *this;
    }

    [[nodiscard]] Blinding given_blinding() const {
        const Json json = read_json(MappedFile(folder_ / "rs.json"));
        const auto scalar = [&](std::string_view name) {
            return parse_integer<Scalar::limb_count>(json.find(name)->text).value();
        };
        return {Blinding::Kind::given, scalar("r"), scalar("s")};
    }

    ProofOutcome prove(const MappedFile& witness, const Blinding& blinding, VectorForm form = VectorForm::packed) {
        HeapSegments segments({matrices_->key().wires, matrices_->rows(), form}, 4 * min_segment_bytes);
        Synthesiser().synthesise(*matrices_, witness, form, segments.writable(), {});
        for (const auto segment : segments.readable()) backend_.pin(segment);
        ProofOutcome outcome = prover_->prove(read_partition(segments.readable(), {}), blinding, [] {});
        for (const auto segment : segments.readable()) backend_.unpin(segment);
        return outcome;
    }

    /// Every partition with the folder's r and s, and the first with r = s = 0, must give bellperson's bytes.
    void expect_exact_proofs(VectorForm form = VectorForm::packed, std::size_t max_partitions = 10) {
        std::vector<std::string> suffixes = partition_suffixes(folder_);
        ASSERT_FALSE(suffixes.empty());
        suffixes.resize(std::min(suffixes.size(), max_partitions));
        for (const std::string& suffix : suffixes)
            expect_exact(suffix, given_blinding(), form, "proof" + suffix + ".bin");
        expect_exact(suffixes.front(), {Blinding::Kind::given}, form, "extra/proof-r0-s0.bin");
    }

private:
    void expect_exact(const std::string& suffix, const Blinding& blinding, VectorForm form, const std::string& proof) {
        SCOPED_TRACE(folder_ / proof);
        const ProofOutcome outcome = prove(MappedFile(folder_ / ("witness" + suffix + ".wtns")), blinding, form);
        EXPECT_TRUE(outcome.valid);
        EXPECT_EQ(outcome.publics, read_publics_json(MappedFile(folder_ / ("public" + suffix + ".json"))).at(0));
        EXPECT_TRUE(proofs_to_compressed({&outcome.proof, 1}) == read_file(folder_ / proof));
    }

    Backend& backend_;
    std::filesystem::path folder_;
    std::optional<MappedFile> points_, densities_;
    std::optional<Matrices> matrices_;
    std::unique_ptr<Prover> prover_;
};

}  // namespace millrace::testing
