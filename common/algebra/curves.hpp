#pragma once

#include "common/algebra/curve_id.hpp"
#include "common/algebra/fp2.hpp"
#include "common/algebra/point.hpp"

namespace millrace {

/// G1 is y^2 = x^3 + b1 over Fp and G2 is y^2 = x^3 + b2 over Fp2; both have the order of Fr.
struct Bn254 {
    struct BasePrime {
        static constexpr auto value =
            BigInt<4>::from_hex("30644e72e131a029b85045b68181585d97816a916871ca8d3c208c16d87cfd47");
    };
    struct ScalarPrime {
        static constexpr auto value =
            BigInt<4>::from_hex("30644e72e131a029b85045b68181585d2833e84879b9709143e1f593f0000001");
    };
    using Fp = Field<BasePrime>;
    using Fp2 = QuadraticField<Fp>;
    using Fr = Field<ScalarPrime>;

    static constexpr CurveId id = CurveId::bn254;
    /// The exponent of the largest power of two that divides r - 1.
    static constexpr unsigned two_adicity = 28;

    static constexpr Fp b1 = Fp::from_u64(3);
    /// 3 / (9 + u).
    static constexpr Fp2 b2 = {Fp::from_hex("2b149d40ceb8aaae81be18991be06ac3b5b4c5e559dbefa33267e6dc24a138e5"),
                               Fp::from_hex("009713b03af0fed4cd2cafadeed8fdf4a74fa084e52d1852e4a2bd0685c315d2")};
    static constexpr Affine<Fp> g1 = {Fp::from_u64(1), Fp::from_u64(2)};
    static constexpr Affine<Fp2> g2 = {
        {Fp::from_hex("1800deef121f1e76426a00665e5c4479674322d4f75edadd46debd5cd992f6ed"),
         Fp::from_hex("198e9393920d483a7260bfb731fb5d25f1aa493335a9e71297e485b7aef312c2")},
        {Fp::from_hex("12c85ea5db8c6deb4aab71808dcb408fe3d1e7690c43d37b4ce6cc0166fa7daa"),
         Fp::from_hex("090689d0585ff075ec9e99ad690c3395bc4b313370b38ef355acdadcd122975b")}};
};

struct Bls12381 {
    struct BasePrime {
        static constexpr auto value = BigInt<6>::from_hex(
            "1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf6730d2a0f6b0f6241eabfffeb153ffffb9feffffffffaaab");
    };
    struct ScalarPrime {
        static constexpr auto value =
            BigInt<4>::from_hex("73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001");
    };
    using Fp = Field<BasePrime>;
    using Fp2 = QuadraticField<Fp>;
    using Fr = Field<ScalarPrime>;

    static constexpr CurveId id = CurveId::bls12_381;
    static constexpr unsigned two_adicity = 32;

    static constexpr Fp b1 = Fp::from_u64(4);
    static constexpr Fp2 b2 = {b1, b1};
    static constexpr Affine<Fp> g1 = {
        Fp::from_hex(
            "17f1d3a73197d7942695638c4fa9ac0fc3688c4f9774b905a14e3a3f171bac586c55e83ff97a1aeffb3af00adb22c6bb"),
        Fp::from_hex(
            "08b3f481e3aaa0f1a09e30ed741d8ae4fcf5e095d5d00af600db18cb2c04b3edd03cc744a2888ae40caa232946c5e7e1")};
    static constexpr Affine<Fp2> g2 = {
        {Fp::from_hex(
             "024aa2b2f08f0a91260805272dc51051c6e47ad4fa403b02b4510b647ae3d1770bac0326a805bbefd48056c8c121bdb8"),
         Fp::from_hex(
             "13e02b6052719f607dacd3a088274f65596bd0d09920b61ab5da61bbdc7f5049334cf11213945d57e5ac7d055d042b7e")},
        {Fp::from_hex(
             "0ce5d527727d6e118cc9cdc6da2e351aadfd9baa8cbdd3a76d429a695160d12c923ac9cc3baca289e193548608b82801"),
         Fp::from_hex(
             "0606c4a02ea734cc32acd2b02bc28b99cb3e287e85a763af267492ab572e99ab3f370d275cec1da1aaa9075ff05f79be")}};
};

template <class Curve>
using G1Affine = Affine<typename Curve::Fp>;
template <class Curve>
using G2Affine = Affine<typename Curve::Fp2>;
template <class Curve>
using G1 = Xyzz<typename Curve::Fp>;
template <class Curve>
using G2 = Xyzz<typename Curve::Fp2>;

/// Calls `visit` with the curve that `id` names: `with_curve(id, [&]<class Curve>(Curve) { ... })`.
template <class Visitor>
decltype(auto) with_curve(CurveId id, Visitor&& visit) {
    if (id == CurveId::bn254) return visit(Bn254{});
    return visit(Bls12381{});
}

}  // namespace millrace
