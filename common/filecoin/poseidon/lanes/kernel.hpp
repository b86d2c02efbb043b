#pragma once

#include "common/algebra/lanes/lane_radix.hpp"
#include "common/filecoin/poseidon/poseidon.hpp"
#include "common/filecoin/poseidon/program.hpp"

namespace millrace::filecoin {

/// Poseidon for one lane type, a hash in each lane.
struct PoseidonKernel {
    unsigned width, limb_bits, limb_count;
    /// Each array has an address for every lane. `sboxes` may be null. Lanes with equal inputs may share outputs.
    void (*run)(const LaneProgram& program, const Limb* const* preimages, Limb* const* sboxes, Limb* const* digests);
};

/// Each instruction set's code is compiled apart, for that set, and reached only through these.
extern const PoseidonKernel avx2_poseidon, ifma_poseidon;

/// Every value that is kept is plain and below p, as the witness wants it. A form's weights carry one more R' than
/// usual, so an S-box's input comes out in Montgomery form; and that times a plain value is plain.
template <class Lanes>
class LanePoseidon {
public:
    static constexpr PoseidonKernel kernel() { return {Lanes::width, lanes::limb_bits, R::limb_count, run}; }

private:
    using R = lanes::Radix<Lanes, Fr>;
    using Limbs = typename R::Limbs;

    static constexpr std::size_t words = Scalar::limb_count, max_arity = arity_of(Poseidon::column);
    static_assert(2 * max_arity + 1 <= R::max_weighted_terms);

    static void run(const LaneProgram& program, const Limb* const* preimages, Limb* const* sboxes,
                    Limb* const* digests) {
        Limbs values[max_arity + 2 * max_sboxes + 1];
        for (unsigned i = 0; i < program.arity; ++i) R::load(values[i], preimages, i * words);

        const auto* numbers = reinterpret_cast<const typename R::Shared*>(program.numbers);
        const std::uint16_t* indices = program.indices;
        for (unsigned sbox = 0;; ++sbox) {
            Limbs& input = values[program.arity + 2 * sbox];
            const std::size_t count = program.term_counts[sbox];
            Limbs input_montgomery;
            R::weighted_sum(input_montgomery, values, indices, numbers, count, numbers[count]);
            R::leave_montgomery_form(input, input_montgomery);
            R::subtract_p_if_fits(input);
            if (sbox == program.sboxes) return R::store(input, digests, 0);

            Limbs square, fourth_power;
            Limbs& output = values[program.arity + 2 * sbox + 1];
            raise(input_montgomery, square, fourth_power, output);
            add_key(output, numbers[count + 1]);
            indices += count;
            numbers += count + 2;
            if (sboxes == nullptr) continue;
            const Limbs* const in_order[] = {&input, &square, &fourth_power, &output};
            for (unsigned i = 0; i < 4; ++i) R::store(*in_order[i], sboxes, (4 * sbox + i) * words);
        }
    }

    /// The input is below 3p, and R' is over 32p, so every product is below 2p.
    MILLRACE_LANE_INLINE static void raise(const Limbs& input_montgomery, Limbs& square, Limbs& fourth_power,
                                           Limbs& fifth_power) {
        Limbs square_montgomery;
        R::square(square_montgomery, input_montgomery);
        R::leave_montgomery_form(square, square_montgomery);
        R::subtract_p_if_fits(square);
        R::multiply(fourth_power, square_montgomery, square);
        R::subtract_p_if_fits(fourth_power);
        R::multiply(fifth_power, input_montgomery, fourth_power);
        R::subtract_p_if_fits(fifth_power);
    }

    MILLRACE_LANE_INLINE static void add_key(Limbs& value, const typename R::Shared& key) {
        MILLRACE_LANE_UNROLL
        for (unsigned i = 0; i < R::limb_count; ++i) value.limb[i] += key[i];
        R::carry(value.limb, value.limb);
        R::subtract_p_if_fits(value);
    }
};

}  // namespace millrace::filecoin
