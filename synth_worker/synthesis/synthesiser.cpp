#include "synth_worker/synthesis/synthesiser.hpp"

#include <atomic>

#include "common/algebra/curves.hpp"
#include "common/formats/snarkjs/wtns.hpp"
#include "common/parallel/parallel.hpp"
#include "common/segment/partition_writer.hpp"
#include "common/segment/unpack.hpp"
#include "synth_worker/synthesis/small_integer.hpp"

namespace millrace {
namespace {

constexpr std::int32_t wide_value = std::numeric_limits<std::int32_t>::min();

/// One partition's synthesis. An `Fr` here holds a plain value in the place of its Montgomery form: sums are the
/// same in both, and a coefficient's Montgomery form times a plain value is plain.
template <class Fr>
class Evaluation {
public:
    Evaluation(const Matrices& matrices, UnalignedSpan<Scalar> witness, std::span<std::int32_t> small_values,
               PartitionWriter& writer)
        : matrices_(matrices), witness_(witness), small_values_(small_values), writer_(writer) {}

    /// Returns the first wire whose value is past the modulus, or the count of wires.
    std::uint64_t write_witness() {
        std::atomic<std::uint64_t> first_bad = witness_.size();
        parallel_ranges(witness_.size(), block_elements, [&](std::size_t begin, std::size_t end) {
            BlockBuilder block(modulus);
            for (std::size_t wire = begin; wire < end; ++wire) {
                const Scalar value = witness_[wire];
                const auto small = small_integer_of<std::int32_t>(value, modulus);
                small_values_[wire] = small;
                if (small != wide_value) {
                    block.add_integer(small);
                } else if (value < modulus) {
                    block.add(value);
                } else {
                    for (std::uint64_t known = first_bad; wire < known;) first_bad.compare_exchange_weak(known, wire);
                    return;
                }
            }
            writer_.write(VectorId::witness, begin / block_elements, block);
        });
        return first_bad;
    }

    void write_rows(VectorForm form) {
        parallel_ranges(matrices_.rows(), block_elements, [&](std::size_t begin, std::size_t end) {
            BlockBuilder a(modulus), b(modulus);
            for (std::size_t row = begin; row < end; ++row) {
                evaluate_line(2 * row, a);
                evaluate_line(2 * row + 1, b);
            }
            writer_.write(VectorId::a, begin / block_elements, a);
            writer_.write(VectorId::b, begin / block_elements, b);
            if (form == VectorForm::plain) write_products(begin / block_elements, a, b);
        });
    }

private:
    static constexpr Scalar modulus = Fr::modulus();

    /// Terms are below 2^94 and a line has fewer than 2^32 of them, so their sum fits.
    using Sum = __int128_t;

    [[gnu::always_inline]] void evaluate_line(std::size_t line, BlockBuilder& block) const {
        const Matrices::Entry* entry = matrices_.entries().data() + matrices_.line_starts()[line];
        const Matrices::Entry* end = matrices_.entries().data() + matrices_.line_starts()[line + 1];
        const std::int64_t* small_coefficients = matrices_.small_coefficients().data();
        Sum sum = 0;
        for (; entry != end; ++entry) {
            const std::int64_t coefficient = small_coefficients[entry->coefficient];
            const std::int32_t value = small_values_[entry->wire];
            if (coefficient == Matrices::not_small || value == wide_value) break;
            sum += Sum{coefficient} * value;
        }
        if (entry == end && sum == static_cast<std::int64_t>(sum)) {
            block.add_integer(static_cast<std::int64_t>(sum));
        } else {
            block.add(finish_in_field({entry, end}, sum));
        }
    }

    /// `sum` plus the terms of `entries`.
    [[nodiscard, gnu::noinline]] Scalar finish_in_field(std::span<const Matrices::Entry> entries, Sum sum) const {
        Fr total = Fr::zero();
        for (const Matrices::Entry& entry : entries) {
            const std::int64_t small_coefficient = matrices_.small_coefficients()[entry.coefficient];
            const std::int32_t small_value = small_values_[entry.wire];
            const Matrices::Coefficient& coefficient = matrices_.coefficients()[entry.coefficient];
            if (small_value == wide_value) {
                const Fr value{witness_[entry.wire]};
                if (small_coefficient == 1) {
                    total += value;
                } else if (small_coefficient == -1) {
                    total -= value;
                } else {
                    total += Fr{coefficient.montgomery} * value;
                }
            } else if (small_coefficient != Matrices::not_small) {
                sum += Sum{small_coefficient} * small_value;
            } else if (small_value == 1) {
                total += Fr{coefficient.plain};
            } else if (small_value == -1) {
                total -= Fr{coefficient.plain};
            } else if (small_value != 0) {
                total += Fr{coefficient.montgomery} * Fr{BlockBuilder::scalar_of(small_value, modulus)};
            }
        }
        const auto magnitude = static_cast<DoubleLimb>(sum < 0 ? -sum : sum);
        const Fr integer{Scalar{static_cast<Limb>(magnitude), static_cast<Limb>(magnitude >> 64)}};
        return (sum < 0 ? total - integer : total + integer).montgomery;
    }

    /// Not inlined, so that only the plain form has its buffers on the stack.
    [[gnu::noinline]] void write_products(std::uint64_t index, const BlockBuilder& a, const BlockBuilder& b) const {
        Scalar a_values[block_elements], b_values[block_elements];
        unpack(a.bytes(), a.wide(), modulus, a_values);
        unpack(b.bytes(), b.wide(), modulus, b_values);
        BlockBuilder c(modulus);
        for (std::size_t i = 0; i < a.bytes().size(); ++i) {
            if (a.bytes()[i] != wide_marker && b.bytes()[i] != wide_marker) {
                c.add_integer(std::int64_t{a.bytes()[i]} * b.bytes()[i]);
            } else {
                c.add((Fr::from_int(a_values[i]) * Fr{b_values[i]}).montgomery);
            }
        }
        writer_.write(VectorId::c, index, c);
    }

    const Matrices& matrices_;
    UnalignedSpan<Scalar> witness_;
    std::span<std::int32_t> small_values_;
    PartitionWriter& writer_;
};

}  // namespace

SegmentUsage Synthesiser::synthesise(const Matrices& matrices, const MappedFile& witness_file, VectorForm form,
                                     WritableSegments segments, const SegmentTag& tag) {
    const KeyHeader& key = matrices.key();
    const Witness witness = read_witness(witness_file, key, "the key");
    if (small_values_.size() < key.wires) small_values_.resize(key.wires);
    PartitionWriter writer(std::move(segments), tag, {key.wires, matrices.rows(), form});

    with_curve(key.curve, [&]<class Curve>(Curve) {
        Evaluation<typename Curve::Fr> evaluation(matrices, witness.values, small_values_, writer);
        if (const std::uint64_t wire = evaluation.write_witness(); wire < key.wires) {
            fail_as_unreduced(witness_file, wire, key.curve);
        }
        evaluation.write_rows(form);
    });
    witness_file.check_unchanged();
    return writer.finish();
}

}  // namespace millrace
