#include "common/algebra/curves.hpp"
#include "gpu_worker/cuda/kernels/ntt.cuh"
#include "gpu_worker/cuda/kernels/rows.cuh"
#include "gpu_worker/cuda/kernels/take_digits.cuh"

namespace millrace::cuda {
namespace {

template <class Fr>
ScalarKernels kernels_for() {
    return {Fr::bits,
            {unpack<Fr>, "unpack"},
            {multiply_rows<Fr>, "multiply_rows"},
            {quotient<Fr>, "quotient"},
            {centre_rows<Fr>, "centre_rows"},
            {combine_derivatives<Fr>, "combine_derivatives"},
            {inverse_pass<Fr>, "inverse_pass"},
            {turning_pass<Fr>, "turning_pass"},
            {forward_pass<Fr>, "forward_pass"},
            {closing_pass<Fr>, "closing_pass"},
            {take_digits<Fr>, "take_digits"}};
}

}  // namespace

const ScalarKernels& scalar_kernels(CurveId curve) {
    static const ScalarKernels bn254 = kernels_for<Bn254::Fr>();
    static const ScalarKernels bls12_381 = kernels_for<Bls12381::Fr>();
    return curve == CurveId::bn254 ? bn254 : bls12_381;
}

}  // namespace millrace::cuda
