#include "common/algebra/pairing.hpp"

namespace millrace {
namespace {

/// BN254 is the Barreto-Naehrig curve of this x, with a divisive twist. BLS12-381 has minus this x, and a
/// multiplicative twist.
template <class Curve>
constexpr bool is_bn = Curve::id == CurveId::bn254;
template <class Curve>
constexpr Limb x_magnitude = is_bn<Curve> ? 0x44e992b44a6909f1 : 0xd201000000010000;

/// The Miller loop's count (6x + 2, or |x|) in digits 0 and +-1, highest first, without the leading 1.
template <class Curve>
const std::vector<int>& loop_digits() {
    static const std::vector<int> digits = [] {
        std::vector<int> lowest_first;
        DoubleLimb count = is_bn<Curve> ? DoubleLimb{x_magnitude<Curve>} * 6 + 2 : x_magnitude<Curve>;
        for (; count > 1; count >>= 1) {
            const int digit = count % 4 == 3 && count > 3 ? -1 : static_cast<int>(count % 2);
            if (digit < 0) ++count;
            lowest_first.push_back(digit);
        }
        return std::vector<int>(lowest_first.rbegin(), lowest_first.rend());
    }();
    return digits;
}

/// Untwist, Frobenius, twist. On G2 it multiplies by p.
template <class Curve>
G2Affine<Curve> psi(const G2Affine<Curve>& point) {
    using Fp2 = typename Curve::Fp2;
    const auto& factor = Fp12<Fp2>::frobenius_factors();
    static const Fp2 x_factor = is_bn<Curve> ? factor[2] : factor[2].inverse();
    static const Fp2 y_factor = is_bn<Curve> ? factor[3] : factor[3].inverse();
    return {point.x.conjugate() * x_factor, point.y.conjugate() * y_factor};
}

/// The Miller loop's running point (x / z, y / z). Each step returns the line that it followed.
template <class Curve>
struct LineWalker {
    using Fp2 = typename Curve::Fp2;
    using Line = typename Pairing<Curve>::Line;

    Fp2 x, y, z;

    static Fp2 tripled(const Fp2& value) { return value.doubled() + value; }

    Line follow_tangent() {
        const Fp2 yy = y.square(), yz2 = (y * z).doubled();
        const Fp2 e = tripled(Curve::b2 * z.square()), f = tripled(e);
        const Line line = {-yz2, tripled(x.square()), e - yy};
        x = (x * y).doubled() * (yy - f);
        y = (yy + f).square() - tripled(e.doubled().square());
        z = (yy * yz2).doubled().doubled();
        return line;
    }

    Line follow_chord(const G2Affine<Curve>& other) {
        const Fp2 rise = y - other.y * z, run = x - other.x * z;
        const Fp2 run2 = run.square(), run3 = run * run2, g = x * run2;
        const Fp2 h = run3 + z * rise.square() - g.doubled();
        x = run * h;
        y = rise * (g - h) - run3 * y;
        z = z * run3;
        return {run, -rise, rise * other.x - run * other.y};
    }
};

/// f times the untwisted line's value at the point, which has three non-zero coefficients of six.
template <class Curve>
typename Pairing<Curve>::Target times_line(const typename Pairing<Curve>::Target& f,
                                           const typename Pairing<Curve>::Line& line, const G1Affine<Curve>& point) {
    using Target = typename Pairing<Curve>::Target;
    const auto y = line.y_factor * point.y, x = line.x_factor * point.x;
    if constexpr (is_bn<Curve>) {  // y + (x + constant v) w
        return Target::from_products(f.c0 * y, f.c1.times_linear(x, line.constant),
                                     (f.c0 + f.c1).times_linear(x + y, line.constant));
    } else {  // (constant + x v) + y v w
        return Target::from_products(f.c0.times_linear(line.constant, x), (f.c1 * y).times_v(),
                                     (f.c0 + f.c1).times_linear(line.constant, x + y));
    }
}

/// f^x, for f in the cyclotomic subgroup.
template <class Curve, class Target>
Target power_of_x(const Target& f) {
    constexpr BigInt<1> exponent{x_magnitude<Curve>};
    Target result = f;
    for (unsigned bit = exponent.bit_length() - 1; bit-- > 0;) {
        result = result.cyclotomic_square();
        if (exponent.bit(bit)) result = result * f;
    }
    return is_bn<Curve> ? result : result.conjugate();
}

}  // namespace

template <class Curve>
bool Pairing<Curve>::is_in_g1(const G1Affine<Curve>& point) {
    if (!point.is_on_curve(Curve::b1)) return false;
    if constexpr (is_bn<Curve>) {
        return true;  // Its cofactor is 1.
    } else {
        // G1 is exactly where scaling the abscissa by this cube root of 1 multiplies by -x^2 (Scott's test).
        constexpr auto cube_root =
            Curve::Fp::from_hex("5f19672fdf76ce51ba69c6076a0f77eaddb3a93be6f89688de17d813620a00022e01fffffffefffe");
        constexpr BigInt<1> x{x_magnitude<Curve>};
        return -multiply(multiply(point, x), x) == G1<Curve>::from_affine({point.x * cube_root, point.y});
    }
}

// On these curves G2 is exactly where psi multiplies by p, which modulo r is 6x^2, or x.
template <class Curve>
bool Pairing<Curve>::is_in_g2(const G2Affine<Curve>& point) {
    if (!point.is_on_curve(Curve::b2)) return false;
    constexpr BigInt<1> x{x_magnitude<Curve>};
    const G2<Curve> once = multiply(point, x);
    const G2<Curve> times_p = is_bn<Curve> ? multiply(multiply(once, x), BigInt<1>{6}) : -once;
    return times_p == G2<Curve>::from_affine(psi<Curve>(point));
}

template <class Curve>
auto Pairing<Curve>::prepare(const G2Affine<Curve>& point) -> Lines {
    Lines lines;
    if (point.is_infinity()) return lines;
    LineWalker<Curve> walker{point.x, point.y, Fp2::one()};
    for (const int digit : loop_digits<Curve>()) {
        lines.push_back(walker.follow_tangent());
        if (digit != 0) lines.push_back(walker.follow_chord(digit > 0 ? point : -point));
    }
    if constexpr (is_bn<Curve>) {
        const G2Affine<Curve> times_p = psi<Curve>(point);
        lines.push_back(walker.follow_chord(times_p));
        lines.push_back(walker.follow_chord(-psi<Curve>(times_p)));
    }
    return lines;
}

template <class Curve>
auto Pairing<Curve>::miller_loop(std::span<const Term> terms) -> Target {
    Target f = Target::one();
    std::size_t next = 0;
    const auto take_line = [&] {
        for (const Term& term : terms) {
            if (term.lines->empty() || term.point.is_infinity()) continue;
            f = times_line<Curve>(f, (*term.lines)[next], term.point);
        }
        ++next;
    };
    for (const int digit : loop_digits<Curve>()) {
        f = f.square();
        take_line();
        if (digit != 0) take_line();
    }
    if (!is_bn<Curve>) return f.conjugate();
    take_line();
    take_line();
    return f;
}

template <class Curve>
auto Pairing<Curve>::final_exponentiation(const Target& value) -> Target {
    Target f = value.conjugate() * value.inverse();  // ^(p^6 - 1)
    f = f.frobenius().frobenius() * f;               // ^(p^2 + 1)
    // What remains is a multiple of (p^4 - p^2 + 1) / r, written in x and p.
    const auto to_x = power_of_x<Curve, Target>;
    if constexpr (is_bn<Curve>) {
        // (a + 6x^2 + 1) + b p + a p^2 + (b - 1) p^3, with a = 12x^3 + 6x^2 + 6x and b = a - 2x.
        const Target f_2x = to_x(f).cyclotomic_square();
        const Target f_6x = f_2x.cyclotomic_square() * f_2x;
        const Target f_6xx = to_x(f_6x);
        const Target a = to_x(f_6xx.cyclotomic_square()) * f_6xx * f_6x;
        const Target b = a * f_2x.conjugate();
        return (((b * f.conjugate()).frobenius() * a).frobenius() * b).frobenius() * a * f_6xx * f;
    } else {
        // (x - 1)^2 (x + p) (x^2 + p^2 - 1) + 3
        Target g = to_x(f) * f.conjugate();
        g = to_x(g) * g.conjugate();
        g = to_x(g) * g.frobenius();
        g = to_x(to_x(g)) * g.frobenius().frobenius() * g.conjugate();
        return g * f.cyclotomic_square() * f;
    }
}

template struct Pairing<Bn254>;
template struct Pairing<Bls12381>;

}  // namespace millrace
