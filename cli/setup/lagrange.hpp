#pragma once

#include <vector>

#include "common/algebra/batch.hpp"
#include "common/algebra/domain.hpp"
#include "common/parallel/parallel.hpp"

namespace millrace {

/// x^n - 1, which is zero exactly on the domain.
template <class Fr>
Fr vanishing_at(const Domain<Fr>& domain, const Fr& x) {
    return power(x, domain.size()) - Fr::one();
}

/// `scale` times L_i(x) = (x^n - 1) root^i / (n (x - root^i)), for each i below `count`.
/// x must not be in the domain.
template <class Fr>
std::vector<Fr> lagrange_values(const Domain<Fr>& domain, const Fr& x, const Fr& scale, std::size_t count) {
    constexpr std::size_t grain = 4096;
    const Fr factor = scale * vanishing_at(domain, x) * Fr::from_u64(domain.size()).inverse();
    std::vector<Fr> values(count);
    parallel_ranges(count, grain, [&](std::size_t begin, std::size_t end) {
        std::vector<Fr> gaps(end - begin);
        Fr point = power(domain.root, begin);
        for (Fr& gap : gaps) {
            gap = x - point;
            point *= domain.root;
        }
        batch_invert<Fr>(
            gaps.size(), [&](std::size_t i) -> const Fr& { return gaps[i]; },
            [&](std::size_t i) -> Fr& { return values[begin + i]; });
        for (std::size_t i = 0; i < gaps.size(); ++i) values[begin + i] *= factor * (x - gaps[i]);
    });
    return values;
}

}  // namespace millrace
