#include "gpu_worker/cpu/ntt.hpp"

#include <gtest/gtest.h>

#include "common/algebra/curves.hpp"
#include "gpu_worker/cpu/lanes/kernels.hpp"
#include "tests/support/cpu_paths.hpp"
#include "tests/support/random.hpp"

namespace millrace::testing {
namespace {

template <class Fr>
Fr horner(const std::vector<Fr>& coefficients, const Fr& point) {
    Fr value{};
    for (std::size_t i = coefficients.size(); i-- > 0;) value = value * point + coefficients[i];
    return value;
}

template <class Curve>
void expect_coset_values(unsigned log_size, Random& random) {
    using Fr = typename Curve::Fr;
    Domain<Fr> domain = zkey_domain<Curve>(log_size);
    if (log_size % 2 == 0) domain.shift = Fr::from_u64(7);
    std::vector<Fr> coefficients(domain.size()), on_domain, on_coset;
    for (Fr& coefficient : coefficients) coefficient = random_element<Fr>(random);
    for (Limb i = 0; i < domain.size(); ++i) {
        on_domain.push_back(horner(coefficients, power(domain.root, i)));
        on_coset.push_back(horner(coefficients, domain.shift * power(domain.root, i)));
    }
    on_every_cpu_path([&] {
        for (const NttTiling tiling : {NttTiling{}, NttTiling{0, 1, 0}, NttTiling{3, 2, 3}, NttTiling{6, 3, 4}}) {
            const CosetExtension<Fr> extension(domain, lanes::active_ntt_kernels<Curve>(), tiling);
            std::vector<Fr> first = on_domain, second = on_domain;
            Fr* const vectors[] = {first.data(), second.data()};
            extension.extend(vectors);
            ASSERT_EQ(first, second);
            for (std::size_t i = 0; i < domain.size(); ++i) {
                ASSERT_EQ(first[extension.position_of(i)], on_coset[i])
                    << "2^" << log_size << ", leaf " << tiling.log_leaf;
            }
        }
    });
}

TEST(CosetExtension, AgreesWithHornersRuleUnderEveryTiling) {
    Random random(1);
    for (unsigned log_size = 0; log_size <= 10; ++log_size) {
        expect_coset_values<Bn254>(log_size, random);
        expect_coset_values<Bls12381>(log_size, random);
    }
}

}  // namespace
}  // namespace millrace::testing
