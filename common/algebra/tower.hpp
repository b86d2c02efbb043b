#pragma once

#include <array>

#include "common/algebra/curves.hpp"

namespace millrace {

/// x times xi, the element of Fp2 that is neither a square nor a cube and on which the tower is built.
inline Bn254::Fp2 times_xi(const Bn254::Fp2& x) {
    const Bn254::Fp2 nine = x.doubled().doubled().doubled() + x;  // xi = 9 + u
    return {nine.c0 - x.c1, nine.c1 + x.c0};
}

inline Bls12381::Fp2 times_xi(const Bls12381::Fp2& x) { return {x.c0 - x.c1, x.c0 + x.c1}; }  // xi = 1 + u

/// c0 + c1 v + c2 v^2, with v^3 = xi.
template <class Fp2>
struct Fp6 {
    Fp2 c0, c1, c2;

    friend bool operator==(const Fp6&, const Fp6&) = default;
    friend Fp6 operator+(const Fp6& a, const Fp6& b) { return {a.c0 + b.c0, a.c1 + b.c1, a.c2 + b.c2}; }
    friend Fp6 operator-(const Fp6& a, const Fp6& b) { return {a.c0 - b.c0, a.c1 - b.c1, a.c2 - b.c2}; }
    friend Fp6 operator*(const Fp6& a, const Fp2& b) { return {a.c0 * b, a.c1 * b, a.c2 * b}; }

    friend Fp6 operator*(const Fp6& a, const Fp6& b) {
        const Fp2 t0 = a.c0 * b.c0, t1 = a.c1 * b.c1, t2 = a.c2 * b.c2;
        return {t0 + times_xi((a.c1 + a.c2) * (b.c1 + b.c2) - t1 - t2),
                (a.c0 + a.c1) * (b.c0 + b.c1) - t0 - t1 + times_xi(t2), (a.c0 + a.c2) * (b.c0 + b.c2) - t0 - t2 + t1};
    }

    [[nodiscard]] Fp6 times_v() const { return {times_xi(c2), c0, c1}; }

    /// This times b0 + b1 v.
    [[nodiscard]] Fp6 times_linear(const Fp2& b0, const Fp2& b1) const {
        const Fp2 t0 = c0 * b0, t1 = c1 * b1;
        return {t0 + times_xi(c2 * b1), (c0 + c1) * (b0 + b1) - t0 - t1, t1 + c2 * b0};
    }

    [[nodiscard]] Fp6 inverse() const {
        const Fp6 adjugate = {c0.square() - times_xi(c1 * c2), times_xi(c2.square()) - c0 * c1, c1.square() - c0 * c2};
        return adjugate * (c0 * adjugate.c0 + times_xi(c2 * adjugate.c1 + c1 * adjugate.c2)).inverse();
    }
};

/// c0 + c1 w, with w^2 = v and so w^6 = xi.
template <class Fp2>
struct Fp12 {
    using Half = Fp6<Fp2>;

    Half c0, c1;

    static Fp12 one() { return {{Fp2::one(), {}, {}}, {}}; }

    /// (w^i)^(p - 1), for i from 0 to 5.
    static const std::array<Fp2, 6>& frobenius_factors() {
        static const std::array<Fp2, 6> factors = [] {
            auto exponent = Fp2::Base::modulus();
            exponent.divide(6);  // p = 1 (mod 6)
            std::array<Fp2, 6> powers = {Fp2::one(), power(times_xi(Fp2::one()), exponent)};
            for (std::size_t i = 2; i < powers.size(); ++i) powers[i] = powers[i - 1] * powers[1];
            return powers;
        }();
        return factors;
    }

    /// Karatsuba's last step, from a0 b0, a1 b1 and (a0 + a1)(b0 + b1).
    static Fp12 from_products(const Half& low, const Half& high, const Half& mixed) {
        return {low + high.times_v(), mixed - low - high};
    }

    friend bool operator==(const Fp12&, const Fp12&) = default;

    friend Fp12 operator*(const Fp12& a, const Fp12& b) {
        return from_products(a.c0 * b.c0, a.c1 * b.c1, (a.c0 + a.c1) * (b.c0 + b.c1));
    }

    [[nodiscard]] Fp12 square() const {
        const Half cross = c0 * c1;
        return {(c0 + c1) * (c0 + c1.times_v()) - cross - cross.times_v(), cross + cross};
    }

    /// The power p^6, which in the cyclotomic subgroup is the inverse.
    [[nodiscard]] Fp12 conjugate() const { return {c0, Half{} - c1}; }

    [[nodiscard]] Fp12 inverse() const {
        const Half scale = (c0 * c0 - (c1 * c1).times_v()).inverse();
        return {c0 * scale, Half{} - c1 * scale};
    }

    /// The power p.
    [[nodiscard]] Fp12 frobenius() const {
        const auto& factor = frobenius_factors();
        return {{c0.c0.conjugate(), c0.c1.conjugate() * factor[2], c0.c2.conjugate() * factor[4]},
                {c1.c0.conjugate() * factor[1], c1.c1.conjugate() * factor[3], c1.c2.conjugate() * factor[5]}};
    }

    /// Granger and Scott's square, which holds only in the subgroup of order p^4 - p^2 + 1.
    [[nodiscard]] Fp12 cyclotomic_square() const {
        const auto square_in_fp4 = [](const Fp2& x, const Fp2& y) {
            const Fp2 xx = x.square(), yy = y.square();
            return std::array<Fp2, 2>{xx + times_xi(yy), (x + y).square() - xx - yy};
        };
        const auto less = [](const Fp2& squared, const Fp2& old) { return (squared - old).doubled() + squared; };
        const auto more = [](const Fp2& squared, const Fp2& old) { return (squared + old).doubled() + squared; };
        const auto a = square_in_fp4(c0.c0, c1.c1), b = square_in_fp4(c1.c0, c0.c2), c = square_in_fp4(c0.c1, c1.c2);
        return {{less(a[0], c0.c0), less(b[0], c0.c1), less(c[0], c0.c2)},
                {more(times_xi(c[1]), c1.c0), more(a[1], c1.c1), more(b[1], c1.c2)}};
    }
};

}  // namespace millrace
