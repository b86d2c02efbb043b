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

TEST(CosetExtension, DividesAsSchoolbookMultiplicationSaysUnderEveryTiling) {
    using Fr = Bls12381::Fr;
    Random random(2);
    for (unsigned log_size = 0; log_size <= 9; ++log_size) {
        const Domain<Fr> domain = params_domain<Bls12381>(log_size);
        const std::size_t size = domain.size();
        std::vector<Fr> a(size), b(size), product(2 * size), on_coset(size), on_domain(size);
        for (std::size_t i = 0; i < size; ++i) a[i] = random_element<Fr>(random), b[i] = random_element<Fr>(random);
        for (std::size_t i = 0; i < size * size; ++i) product[i / size + i % size] += a[i / size] * b[i % size];
        for (Limb i = 0; i < size; ++i) {
            const Fr point = power(domain.root, size - i);
            on_coset[i] = horner(product, domain.shift * point);
            on_domain[i] = horner(product, point);
        }
        on_every_cpu_path([&] {
            for (const NttTiling tiling : {NttTiling{}, NttTiling{0, 1, 0}, NttTiling{3, 2, 3}, NttTiling{6, 3, 4}}) {
                std::vector<Fr> first = on_coset, second = on_domain, quotient(size);
                CosetExtension<Fr>(domain, lanes::active_ntt_kernels<Bls12381>(), tiling)
                    .divide(first.data(), second.data(), Fr::one(), [&](std::size_t place, const Fr& value) {
                        std::size_t index = 0;
                        for (unsigned bit = 0; bit < log_size; ++bit) index = index << 1 | (place >> bit & 1);
                        quotient[index] = value;
                    });
                ASSERT_TRUE(std::equal(quotient.begin(), quotient.end(), &product[size])) << "2^" << log_size;
            }
        });
    }
}

}  // namespace
}  // namespace millrace::testing
