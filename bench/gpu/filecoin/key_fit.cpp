#include "bench/gpu/filecoin/key_fit.hpp"

#include <deque>
#include <mutex>

#include "cli/setup/lagrange.hpp"
#include "common/base/units.hpp"
#include "common/filecoin/statement.hpp"
#include "common/os/shared_memory.hpp"
#include "common/segment/partition_reader.hpp"
#include "synth_worker/filecoin/fast/synthesiser.hpp"

namespace millrace::bench {
namespace {

using KeyFr = PeriodicKey::Fr;
using Triple = std::array<KeyFr, 3>;

/// Most of the values are bits, which take no product.
KeyFr scaled(const KeyFr& weight, const Scalar& value) {
    if (value.is_zero()) return KeyFr::zero();
    return value == Scalar{1} ? weight : weight * KeyFr::from_int(value);
}

std::vector<Scalar> block_values(const PartitionView& view, VectorId id, std::size_t block) {
    std::vector<Scalar> values(view[id].blocks[block].count);
    unpack_block(view, view[id].blocks[block], KeyFr::modulus(), values);
    return values;
}

Triple sum_over_blocks(const VectorView& vector, const std::function<void(std::size_t block, Triple& sums)>& add) {
    Triple total{};
    std::mutex mutex;
    parallel_for(vector.blocks.size(), [&](std::size_t block) {
        Triple sums{};
        add(block, sums);
        const std::lock_guard lock(mutex);
        for (std::size_t i = 0; i < total.size(); ++i) total[i] += sums[i];
    });
    return total;
}

/// The logarithms of the sums over A, B and L.
Triple witness_logarithms(const PeriodicKey& key, const PartitionView& view) {
    const std::uint64_t inputs = key.sizes.publics + 1;
    return sum_over_blocks(view[VectorId::witness], [&](std::size_t block, Triple& sums) {
        std::uint64_t wire = block * block_elements;
        for (const Scalar& value : block_values(view, VectorId::witness, block)) {
            const auto term = [&](std::uint64_t point) {
                return scaled(key.powers[point % PeriodicKey::period], value);
            };
            const auto term_in = [&](const WireSet& wires, std::size_t start) {
                const std::uint64_t point = wires.points_before(wire);
                return wires.points_before(wire + 1) > point ? term(start + point) : KeyFr::zero();
            };
            if (!value.is_zero()) {
                sums[0] += term_in(key.densities.a, PeriodicKey::a_start);
                sums[1] += term_in(key.densities.b, PeriodicKey::b_start);
                if (wire >= inputs) sums[2] += term(PeriodicKey::l_start + wire - inputs);
            }
            ++wire;
        }
    });
}

/// a b - c at the point where the rows' Lagrange polynomials are `weights`.
KeyFr numerator_at(const std::vector<KeyFr>& weights, const PartitionView& view) {
    const auto [a, b, c] = sum_over_blocks(view[VectorId::a], [&](std::size_t block, Triple& sums) {
        const auto left = block_values(view, VectorId::a, block), right = block_values(view, VectorId::b, block);
        for (std::size_t i = 0; i < left.size(); ++i) {
            const KeyFr& weight = weights[block * block_elements + i];
            const KeyFr term = scaled(weight, left[i]);
            sums[0] += term;
            sums[1] += scaled(weight, right[i]);
            sums[2] += scaled(term, right[i]);
        }
    });
    return a * b - c;
}

/// The inputs times the logarithms of IC must come to `total`.
struct Equation {
    std::vector<KeyFr> inputs;
    KeyFr total;
};

/// By Gauss and Jordan's elimination. The unknowns that stay free are not zero, since no point may be at infinity.
std::vector<KeyFr> solve(std::vector<Equation> equations, std::vector<KeyFr> unknowns) {
    std::vector<std::size_t> pivots;
    for (const Equation& equation : equations) {
        const auto found = std::ranges::find_if(equation.inputs, [](const KeyFr& each) { return !each.is_zero(); });
        if (found == equation.inputs.end())
            fail(Fault::input, "this circuit's inputs let a key fit only {} partitions. Ask for fewer", pivots.size());
        const std::size_t pivot = pivots.emplace_back(found - equation.inputs.begin());
        const KeyFr inverse = found->inverse();
        for (Equation& other : equations) {
            if (&other == &equation) continue;
            const KeyFr factor = other.inputs[pivot] * inverse;
            for (std::size_t i = 0; i < unknowns.size(); ++i) other.inputs[i] -= factor * equation.inputs[i];
            other.total -= factor * equation.total;
        }
    }
    for (std::size_t row = 0; row < equations.size(); ++row) {
        KeyFr missing = equations[row].total;
        for (std::size_t i = 0; i < unknowns.size(); ++i) missing -= equations[row].inputs[i] * unknowns[i];
        unknowns[pivots[row]] += missing * equations[row].inputs[pivots[row]].inverse();
    }
    return unknowns;
}

}  // namespace

std::vector<KeyFr> fit_inputs(const PeriodicKey& key, std::span<const filecoin::Partition> partitions) {
    // H holds the powers of tau, so the sum over it is the quotient at tau.
    static_assert(PeriodicKey::h_start == 0);
    const KeyFr tau = key.powers[1];
    const auto domain = params_domain<Bls12381>(std::countr_zero(key.sizes.domain_size));
    const std::vector<KeyFr> weights = lagrange_values(domain, tau, KeyFr::one(), key.rows);

    constexpr std::uint64_t segment_bytes = 16 * mebibyte;
    const filecoin::Synthesiser synthesiser(key.shape);
    std::deque<SharedMemory> memory;
    std::vector<std::span<const std::byte>> segments;
    const WritableSegments lease(synthesiser.segments(segment_bytes), [&](std::size_t index) {
        if (index == memory.size()) {
            memory.emplace_back(SharedMemory::allocate("millrace-fit", segment_bytes),
                                SharedMemory::Access::read_write);
            segments.push_back(memory.back().bytes());
        }
        return memory[index].writable_bytes();
    });

    std::vector<Equation> equations;
    for (const filecoin::Partition& partition : partitions) {
        if (!synthesiser.synthesise(partition, filecoin::Synthesiser::Threads::all, lease, {}))
            fail(Fault::system, "a fabricated partition does not satisfy {}", key.shape.id());
        const PartitionView view = read_partition(segments, {});
        const auto [a, b, l] = witness_logarithms(key, view);
        const KeyFr c = l + numerator_at(weights, view) * vanishing_at(domain, tau).inverse();
        // The verifier's equation, in logarithms.
        Equation equation{
            {KeyFr::one()},
            ((key.alpha + a) * (key.beta + b) - key.alpha * key.beta - key.delta * c) * key.gamma.inverse()};
        for (const filecoin::Element& input : public_inputs(partition))
            equation.inputs.push_back(KeyFr::from_int(input.plain));
        equations.push_back(std::move(equation));
    }
    std::vector<KeyFr> unknowns(key.sizes.publics + 1);
    for (std::size_t i = 0; i < unknowns.size(); ++i) unknowns[i] = key.powers[i % PeriodicKey::period];
    return solve(std::move(equations), std::move(unknowns));
}

}  // namespace millrace::bench
