#include <gtest/gtest.h>

#include "common/filecoin/poseidon/lanes/kernel.hpp"
#include "tests/support/cpu_paths.hpp"
#include "tests/support/ifma_twin.hpp"
#include "tests/support/random.hpp"

namespace millrace::filecoin {
namespace {

/// The permutation as the paper has it. Gives the input of every S-box, the tag's included, and last the digest.
std::vector<Element> textbook_poseidon(Poseidon hash, std::span<const Element> preimage) {
    const unsigned width = arity_of(hash) + 1, partial_rounds = width == 3 ? 55 : 57;
    const std::vector<Fr> constants = round_constants(width, partial_rounds);
    std::vector<Fr> inverses(3 * width);
    for (unsigned i = width; i < inverses.size(); ++i) inverses[i] = Fr::from_u64(i).inverse();
    std::vector<Fr> state{Fr::from_u64(hash == Poseidon::randomness ? 1ULL << 40 : (1U << (width - 1)) - 1)};
    for (const Element& value : preimage) state.push_back(value.in_field());

    std::vector<Element> inputs;
    for (unsigned round = 0; round < 8 + partial_rounds; ++round) {
        for (unsigned i = 0; i < width; ++i) {
            state[i] += constants[round * width + i];
            if (i > 0 && round >= 4 && round < 4 + partial_rounds) continue;
            inputs.push_back(Element::of(state[i]));
            state[i] = power(state[i], 5);
        }
        std::vector<Fr> mixed(width);
        for (unsigned i = 0; i < width; ++i) {
            for (unsigned j = 0; j < width; ++j) mixed[i] += inverses[i + width + j] * state[j];
        }
        state = mixed;
    }
    inputs.push_back(Element::of(state[1]));
    return inputs;
}

class PoseidonInstance : public ::testing::TestWithParam<Poseidon> {
protected:
    /// Zeros, the largest values, those that make the first S-boxes' inputs zero, and then random ones.
    PoseidonInstance() {
        testing::Random random(1);
        for (std::size_t i = 0; i < preimages.size(); ++i) {
            for (unsigned j = 0; j < arity_of(GetParam()); ++j) {
                const Fr kinds[] = {Fr::zero(), -Fr::one(), -definition_of(GetParam()).sboxes[j].input.constant,
                                    testing::random_element<Fr>(random)};
                preimages[i].push_back(Element::of(kinds[std::min<std::size_t>(i, 3)]));
            }
            addresses[i] = preimages[i].data();
            expected[i] = textbook_poseidon(GetParam(), preimages[i]);
        }
    }

    void expect_trace(std::size_t index, const PoseidonTrace& trace) const {
        const auto& sboxes = definition_of(GetParam()).sboxes;
        ASSERT_EQ(expected[index].size(), sboxes.size() + 2);
        for (std::size_t i = 0; i < sboxes.size(); ++i) {
            const Fr x = expected[index][i + 1].in_field();
            ASSERT_EQ(trace.sboxes[i].input, Element::of(x)) << "S-box " << i;
            ASSERT_EQ(trace.sboxes[i].square, Element::of(power(x, 2)));
            ASSERT_EQ(trace.sboxes[i].fourth_power, Element::of(power(x, 4)));
            ASSERT_EQ(trace.sboxes[i].output, Element::of(power(x, 5) + sboxes[i].key));
        }
        EXPECT_EQ(trace.digest, expected[index].back());
    }

    static constexpr std::size_t count = 11;
    std::array<std::vector<Element>, count> preimages, expected;
    std::array<const Element*, count> addresses{};
    std::vector<PoseidonTrace> traces = std::vector<PoseidonTrace>(max_poseidon_lanes);
};

TEST_P(PoseidonInstance, AgreesWithTheTextbookOnEveryPath) {
    testing::on_every_cpu_path([&] {
        std::array<Element, count> digests{};
        poseidon_each(GetParam(), addresses, digests);
        for (std::size_t first = 0; first < count; first += poseidon_lanes()) {
            const std::size_t size = std::min(poseidon_lanes(), count - first);
            trace_poseidon(GetParam(), std::span(addresses).subspan(first, size), traces);
            for (std::size_t i = 0; i < size; ++i) {
                expect_trace(first + i, traces[i]);
                EXPECT_EQ(digests[first + i], expected[first + i].back());
            }
        }
    });
}

TEST_P(PoseidonInstance, AgreesWithTheTextbookOnTheTwinOfIfma) {
    constexpr PoseidonKernel kernel = LanePoseidon<testing::IfmaTwin>::kernel();
    const LaneProgramStorage program(shortened(definition_of(GetParam())), kernel.limb_bits, kernel.limb_count);
    const Limb* inputs[kernel.width];
    Limb *sboxes[kernel.width], *digests[kernel.width];
    for (std::size_t lane = 0; lane < kernel.width; ++lane) {
        inputs[lane] = addresses[lane]->plain.limb;
        sboxes[lane] = traces[lane].sboxes[0].input.plain.limb;
        digests[lane] = traces[lane].digest.plain.limb;
    }
    kernel.run(program.view(), inputs, sboxes, digests);
    for (std::size_t lane = 0; lane < kernel.width; ++lane) expect_trace(lane, traces[lane]);
}

INSTANTIATE_TEST_SUITE_P(Each, PoseidonInstance,
                         ::testing::Values(Poseidon::pair, Poseidon::octet, Poseidon::column, Poseidon::randomness));

}  // namespace
}  // namespace millrace::filecoin
