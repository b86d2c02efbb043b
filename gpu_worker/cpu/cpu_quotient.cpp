#include "gpu_worker/cpu/cpu_quotient.hpp"

#include "gpu_worker/cpu/lanes/kernels.hpp"
#include "gpu_worker/cpu/ntt.hpp"
#include "gpu_worker/cpu/unpacker.hpp"

namespace millrace {
namespace {

// The vectors hold plain values throughout, in `Fr`s that take them for Montgomery forms. So each product divides by R,
// and one factor undoes that.

/// The two bases that files have, with six NTTs.
template <class Fr>
class CosetQuotient final : public CpuQuotient<Fr> {
public:
    CosetQuotient(QuotientBasis basis, const Domain<Fr>& domain, const NttKernels<Fr>* lanes)
        : basis_(basis), extension_(domain, lanes) {}

    [[nodiscard]] std::size_t scalar_of(std::size_t point) const override {
        return basis_ == QuotientBasis::coset_values ? extension_.position_of(point) : point;
    }

    [[nodiscard]] std::size_t wide_scalars() const override { return extension_.size(); }

    void unpack(const PartitionView& partition, std::size_t first, const QuotientMemory<Fr>& memory) const override {
        const auto part = [&](std::span<Fr> vector) {
            return vector.subspan(first, block_size(vector.size(), first / block_elements));
        };
        unpacker_.rows(partition, first, part(memory.scalars_as_vector(0)), part(memory.first), part(memory.second));
    }

    void compute(const QuotientMemory<Fr>& memory) const override {
        Fr *const a = memory.scalars_as_vector(0).data(), *const b = memory.first.data(),
                  *const c = memory.second.data();
        const Fr r_squared{Fr::M::r_squared};
        const auto take = [&](std::size_t place, const Fr& value) {
            memory.scalars.set(place, value.montgomery, Fr::modulus());
        };
        if (basis_ == QuotientBasis::coset_values) {
            extension_.extend(std::array{a, b, c});
            return parallel_ranges(extension_.size(), block_elements, [&](std::size_t begin, std::size_t end) {
                for (std::size_t i = begin; i < end; ++i) take(i, (a[i] * b[i] - c[i]) * r_squared);
            });
        }
        extension_.extend(std::array{a, b});
        parallel_ranges(extension_.size(), block_elements, [&](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i) {
                a[i] *= b[i];
                b[i] = c[extension_.position_of(i)];
            }
        });
        extension_.divide(a, b, r_squared, take);
    }

private:
    QuotientBasis basis_;
    CosetExtension<Fr> extension_;
    Unpacker<Fr> unpacker_;
};

/// A derived key's basis, with four NTTs. Until they are done, a row's two scalars hold its a and b: as bytes in the
/// place of their bit lengths, and as values too if they are wide.
template <class Fr>
class DerivativeQuotient final : public CpuQuotient<Fr> {
public:
    DerivativeQuotient(const Domain<Fr>& domain, const NttKernels<Fr>* lanes, std::span<const std::int8_t> offsets)
        : differentiation_(domain, lanes), offsets_(offsets.begin(), offsets.end()) {
        MILLRACE_CHECK(offsets_.size() == 2 * domain.size());
        for (int value = -max_small; value <= max_small; ++value)
            small_[max_small + value] = {BlockBuilder::scalar_of(value, Fr::modulus())};
    }

    [[nodiscard]] std::size_t wide_scalars() const override { return differentiation_.size(); }

    void unpack(const PartitionView& partition, std::size_t first, const QuotientMemory<Fr>& memory) const override {
        unpack_vector(partition, VectorId::a, first, 0, memory.first, memory.scalars);
        unpack_vector(partition, VectorId::b, first, memory.first.size(), memory.second, memory.scalars);
    }

    void compute(const QuotientMemory<Fr>& memory) const override {
        differentiation_.differentiate(std::array{memory.first.data(), memory.second.data()});
        parallel_ranges(memory.first.size(), block_elements, [&](std::size_t begin, std::size_t end) {
            for (std::size_t row = begin; row < end; ++row) finish_row(row, memory);
        });
    }

private:
    static constexpr int max_small = 255;

    [[nodiscard]] const Fr& small(int value) const { return small_[max_small + value]; }

    /// `start` is where the vector's offsets and scalars begin.
    void unpack_vector(const PartitionView& partition, VectorId id, std::size_t first, std::size_t start,
                       std::span<Fr> vector, const ScalarTable& kept) const {
        const std::size_t end = first + block_size(vector.size(), first / block_elements);
        std::size_t row = first;
        if (first < partition[id].size) {
            const Block& block = partition[id].blocks[first / block_elements];
            for (BlockCursor cursor(partition, block); row < first + block.count; ++row) {
                const std::int8_t byte = cursor.byte(row - first), offset = offsets_[start + row];
                kept.bit_lengths[start + row] = byte;
                if (byte == wide_marker) kept.values[start + row].word = cursor.next_wide();
                vector[row] =
                    byte == wide_marker ? Fr{kept.values[start + row].word} - small(offset) : small(byte - offset);
            }
        }
        for (; row < end; ++row) {
            kept.bit_lengths[start + row] = 0;
            vector[row] = small(-offsets_[start + row]);
        }
    }

    void finish_row(std::size_t row, const QuotientMemory<Fr>& memory) const {
        const ScalarTable& scalars = memory.scalars;
        const std::size_t other = memory.first.size() + row, position = differentiation_.position_of(row);
        const auto x = static_cast<std::int8_t>(scalars.bit_lengths[row]),
                   y = static_cast<std::int8_t>(scalars.bit_lengths[other]);
        const Fr a = x == wide_marker ? Fr{scalars.values[row].word} : small(x);
        const Fr b = y == wide_marker ? Fr{scalars.values[other].word} : small(y);
        if (x == offsets_[row] && y == offsets_[other]) {
            scalars.set_small(row, 0);
        } else {
            const Fr sum = Fr::sum_of_products(memory.first[position], b - small(offsets_[other]),
                                               a - small(offsets_[row]), memory.second[position]);
            scalars.set(row, sum.montgomery, Fr::modulus());
        }
        if ((x != wide_marker && y != wide_marker) || x == 0 || y == 0) {
            scalars.set_small(other, x * y);
        } else {
            scalars.set(other, (Fr::from_int(a.montgomery) * b).montgomery, Fr::modulus());
        }
    }

    Differentiation<Fr> differentiation_;
    /// None is the marker of a wide value.
    std::vector<std::int8_t> offsets_;
    std::array<Fr, 2 * max_small + 1> small_;
};

}  // namespace

template <class Curve>
std::unique_ptr<CpuQuotient<typename Curve::Fr>> make_cpu_quotient(const ProvingKey<Curve>& key) {
    using Fr = typename Curve::Fr;
    const NttKernels<Fr>* const lanes = lanes::active_ntt_kernels<Curve>();
    if (key.basis == QuotientBasis::derivatives)
        return std::make_unique<DerivativeQuotient<Fr>>(key.domain, lanes, key.row_offsets);
    return std::make_unique<CosetQuotient<Fr>>(key.basis, key.domain, lanes);
}

template std::unique_ptr<CpuQuotient<Bn254::Fr>> make_cpu_quotient(const ProvingKey<Bn254>&);
template std::unique_ptr<CpuQuotient<Bls12381::Fr>> make_cpu_quotient(const ProvingKey<Bls12381>&);

}  // namespace millrace
