// One kernel for each operation of each field, for the interpreter to run and for the SASS budget to count.
// Each reads its operands from values[0] on, and writes its result to values[4]. Threads have values of their own, or
// ptxas would move the work to the uniform datapath.
#include "common/algebra/curves.hpp"

#define PROBE(name, F, expression)               \
    extern "C" __global__ void name(F* values) { \
        values += 5 * threadIdx.x;               \
        const F a = values[0];                   \
        [[maybe_unused]] const F b = values[1];  \
        [[maybe_unused]] const F c = values[2];  \
        [[maybe_unused]] const F d = values[3];  \
        values[4] = expression;                  \
    }

#define PROBES(field, F)                                           \
    PROBE(field##_add, F, a + b)                                   \
    PROBE(field##_subtract, F, a - b)                              \
    PROBE(field##_negate, F, -a)                                   \
    PROBE(field##_double, F, a.doubled())                          \
    PROBE(field##_multiply, F, (a * b))                            \
    PROBE(field##_multiply_five_times, F, (a * b * b * b * b * b)) \
    PROBE(field##_square, F, a.square())                           \
    PROBE(field##_square_twice, F, a.square().square())            \
    PROBE(field##_sum_of_products, F, F::sum_of_products(a, b, c, d))

PROBES(bn254_fp, millrace::Bn254::Fp)
PROBES(bn254_fr, millrace::Bn254::Fr)
PROBES(bls12_381_fp, millrace::Bls12381::Fp)
PROBES(bls12_381_fr, millrace::Bls12381::Fr)
