#include <gtest/gtest.h>

#include "gpu_worker/cpu/lanes/make_kernels.hpp"
#include "gpu_worker/cpu/ntt.hpp"
#include "gpu_worker/cpu/pair_adder.hpp"
#include "tests/support/cpu_paths.hpp"
#include "tests/support/ifma_twin.hpp"
#include "tests/support/random.hpp"

namespace millrace::testing {
namespace {

template <class Curve>
class Lanes : public ::testing::Test {
protected:
    Random random{1};

    /// The twin's kernels, then those of each instruction set that this processor has.
    static void on_every_lane_type(const std::function<void(const lanes::Kernels<Curve>&)>& body) {
        body(lanes::make_kernels<IfmaTwin, Curve>());
        on_every_cpu_path([&] {
            if (const auto* kernels = lanes::active_kernels<Curve>()) body(*kernels);
        });
    }

    /// Half are uniform. The rest lie within a limb of 0 or p, or are all ones, where lazy bounds are tightest and a
    /// guessed quotient is most often short.
    template <class F>
    F extreme() {
        if constexpr (!std::is_same_v<F, PrimeFieldOf<F>>) {
            return {extreme<typename F::Base>(), extreme<typename F::Base>()};
        } else {
            using Int = typename F::Int;
            const F small{Int{random() >> random() % 64}};
            const F kinds[] = {small, -small, F{(Int{} - Int{1}) >> (8 * sizeof(F) - F::bits + 1)} - small};
            return random() % 2 == 0 ? random_element<F>(random) : kinds[random() % std::size(kinds)];
        }
    }

    /// The chord rule is an identity of the field, so the points need be on no particular curve.
    template <class F>
    void expect_scalar_sums(const lanes::PairKernels<F>& kernels, std::size_t count,
                            lanes::Pairs kind = lanes::Pairs::different) {
        std::vector<Affine<F>> points(4 * count);
        std::vector<PointPair<F>> got(count), expected(count);
        for (std::size_t i = 0; i < count; ++i) {
            Affine<F>* const own = &points[4 * i];
            own[0] = {extreme<F>(), extreme<F>()};
            own[1] = i % 7 == 3 ? own[0] : Affine<F>{extreme<F>(), i % 7 == 5 ? own[0].y : extreme<F>()};
            if (i % 7 == 5) own[1].x = extreme<F>() - own[0].x;  // With a slope of zero, the sum's x is extreme too.
            const bool negated = random() % 2 == 0;
            got[i] = {PointRef<F>::to(own, negated), PointRef<F>::to(own + 1, random() % 2 == 0),
                      PointRef<F>::to(own + 2, negated)};
            if (kind == lanes::Pairs::equal) got[i].right = got[i].left;
            expected[i] = {got[i].left, got[i].right, PointRef<F>::to(own + 3, negated)};
        }
        PairAdder<F>().add(got, &kernels);
        ScalarPairAdder<F>().add(expected);
        for (std::size_t i = 0; i < count; ++i) {
            ASSERT_EQ(got[i].cancelled(), expected[i].cancelled()) << i << " of " << count;
            ASSERT_TRUE(got[i].cancelled() || *got[i].sum.point() == *expected[i].sum.point()) << i << " of " << count;
        }
    }
};

using Curves = ::testing::Types<Bn254, Bls12381>;
TYPED_TEST_SUITE(Lanes, Curves);

TYPED_TEST(Lanes, AddPairsAsTheScalarCodeDoes) {
    this->on_every_lane_type([&](const auto& kernels) {
        for (const std::size_t count : {16, 17, 23, 24, 3001}) {
            this->expect_scalar_sums(kernels.g1, count);
            this->expect_scalar_sums(kernels.g2, count);
            this->expect_scalar_sums(kernels.g1_doubling, count, lanes::Pairs::equal);
            this->expect_scalar_sums(kernels.g2_doubling, count, lanes::Pairs::equal);
        }
    });
}

TYPED_TEST(Lanes, TransformAsTheScalarCodeDoes) {
    using Fr = typename TypeParam::Fr;
    this->on_every_lane_type([&](const auto& kernels) {
        for (const unsigned log_size : {4, 6, 7, 9, 10, 12}) {
            const Domain<Fr> domain = zkey_domain<TypeParam>(log_size);
            std::vector<Fr> input[3] = {
                {}, std::vector<Fr>(domain.size(), Fr{Fr::modulus() - Scalar{1}}), std::vector<Fr>(domain.size())};
            while (input[0].size() < domain.size()) input[0].push_back(this->template extreme<Fr>());
            const auto extended = [&](const CosetExtension<Fr>& extension) {
                std::vector<std::vector<Fr>> values(std::begin(input), std::end(input));
                extension.extend(std::array{values[0].data(), values[1].data(), values[2].data()});
                std::vector<Fr> product = input[0], c = input[1];
                std::vector<Fr>& quotient = values.emplace_back(domain.size());
                extension.divide(product.data(), c.data(), Fr::one(),
                                 [&](std::size_t place, const Fr& value) { quotient[place] = value; });
                return values;
            };
            const auto expected = extended({domain, nullptr});
            for (const NttTiling tiling : {NttTiling{}, NttTiling{3, 3, 4}}) {
                ASSERT_TRUE(extended({domain, &kernels.ntt, tiling}) == expected)
                    << log_size << ", " << tiling.log_leaf;
            }
        }
    });
}

}  // namespace
}  // namespace millrace::testing
