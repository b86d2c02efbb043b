// The PTX that nvcc emits for each field operation, executed against GMP.
#include <gmpxx.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "tests/ptx/interpreter.hpp"
#include "tests/support/cases.hpp"

namespace millrace::testing {
namespace {

struct Prime {
    const char* name;
    unsigned words;
    const char* hex;
};

constexpr Prime primes[] = {
    {"bn254_fp", 8, "30644e72e131a029b85045b68181585d97816a916871ca8d3c208c16d87cfd47"},
    {"bn254_fr", 8, "30644e72e131a029b85045b68181585d2833e84879b9709143e1f593f0000001"},
    {"bls12_381_fp", 12,
     "1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf6730d2a0f6b0f6241eabfffeb153ffffb9feffffffffaaab"},
    {"bls12_381_fr", 8, "73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001"}};

std::ostream& operator<<(std::ostream& stream, const Prime& prime) { return stream << prime.name; }

using Operands = std::array<mpz_class, 4>;

struct Operation {
    const char* name;
    /// How many times the result is divided by R.
    unsigned reductions;
    mpz_class (*value)(const Operands&);
};

constexpr Operation operations[] = {
    {"add", 0, [](const Operands& x) -> mpz_class { return x[0] + x[1]; }},
    {"subtract", 0, [](const Operands& x) -> mpz_class { return x[0] - x[1]; }},
    {"negate", 0, [](const Operands& x) -> mpz_class { return -x[0]; }},
    {"double", 0, [](const Operands& x) -> mpz_class { return 2 * x[0]; }},
    {"multiply", 1, [](const Operands& x) -> mpz_class { return x[0] * x[1]; }},
    {"multiply_five_times", 5, [](const Operands& x) -> mpz_class { return x[0] * x[1] * x[1] * x[1] * x[1] * x[1]; }},
    {"square", 1, [](const Operands& x) -> mpz_class { return x[0] * x[0]; }},
    {"square_twice", 3, [](const Operands& x) -> mpz_class { return x[0] * x[0] * x[0] * x[0]; }},
    {"sum_of_products", 1, [](const Operands& x) -> mpz_class { return x[0] * x[1] + x[2] * x[3]; }}};

class Ptx : public ::testing::TestWithParam<Prime> {
protected:
    Ptx() {
        const mpz_class r = mpz_class(1) << 32 * GetParam().words;
        mpz_invert(inverse_r.get_mpz_t(), r.get_mpz_t(), p.get_mpz_t());
        const mpz_class corners[] = {0, 1, p - 1, p - 2, p / 2, p / 2 + 1, r % p};
        for (const mpz_class& a : corners) {
            for (const mpz_class& b : corners) inputs.push_back({a, b, a, b});
        }
        std::mt19937 random(1);
        for (int i = 0; i < 3000; ++i) {
            const unsigned random_percent = i % 3 * 50;
            inputs.emplace_back();
            for (mpz_class& operand : inputs.back()) operand = draw(random, random_percent);
        }
    }

    /// Words that are not random are patterns that start and stop carries.
    [[nodiscard]] mpz_class draw(std::mt19937& random, unsigned random_percent) const {
        constexpr std::uint32_t patterns[] = {0, 1, 1U << 31, ~0U, ~0U, ~0U - 1};
        mpz_class value;
        for (unsigned i = 0; i < GetParam().words; ++i) {
            value =
                (value << 32) + (random() % 100 < random_percent ? random() : patterns[random() % std::size(patterns)]);
        }
        // Lowering only the top word keeps the patterns below it.
        const unsigned low_bits = 32 * (GetParam().words - 1);
        if (value >= p)
            value -= ((value >> low_bits) - (p >> low_bits) + 1 + (random() % 2 == 0 ? 0 : random() % (1 << 28)))
                     << low_bits;
        return random() % 8 == 0 ? p - 1 - value : value;
    }

    [[nodiscard]] PtxKernel kernel(const Operation& operation) const {
        static const std::string module = read_file(MILLRACE_PROBES_PTX);
        return {module, std::string(GetParam().name) + "_" + operation.name};
    }

    [[nodiscard]] mpz_class expected(const Operation& operation, const Operands& operands) const {
        mpz_class value = operation.value(operands);
        for (unsigned i = 0; i < operation.reductions; ++i) value *= inverse_r;
        return (value % p + p) % p;
    }

    static mpz_class run(const PtxKernel& kernel, const Operands& operands, std::optional<std::size_t> deaf = {}) {
        const std::size_t bytes = 4 * GetParam().words;
        std::vector<std::byte> memory(5 * bytes);
        for (std::size_t i = 0; i < operands.size(); ++i)
            mpz_export(&memory[i * bytes], nullptr, -1, 1, 0, 0, operands[i].get_mpz_t());
        kernel.run(memory, deaf);
        mpz_class result;
        mpz_import(result.get_mpz_t(), bytes, -1, 1, 0, 0, &memory[4 * bytes]);
        return result;
    }

    const mpz_class p{GetParam().hex, 16};
    mpz_class inverse_r;
    std::vector<Operands> inputs;
};

TEST_P(Ptx, AgreesWithGmpOnEveryOperation) {
    for (const Operation& operation : operations) {
        const PtxKernel code = kernel(operation);
        for (const Operands& operands : inputs) {
            ASSERT_EQ(run(code, operands), expected(operation, operands))
                << operation.name << " of " << operands[0] << " and " << operands[1];
        }
    }
}

TEST_P(Ptx, InputsExposeADroppedCarry) {
    std::size_t carries = 0;
    std::size_t exposed = 0;
    for (const Operation& operation : operations) {
        if (operation.reductions > 1) continue;
        const PtxKernel code = kernel(operation);
        for (const std::size_t reader : code.carry_readers()) {
            ++carries;
            exposed += std::any_of(inputs.rbegin(), inputs.rend(), [&](const Operands& operands) {
                return run(code, operands, reader) != expected(operation, operands);
            });
        }
    }
    std::printf("%zu of %zu dropped carries changed a result\n", exposed, carries);
    // A few carries are zero, or next to never matter, such as those out of a row that starts from nothing.
    EXPECT_GE(100 * exposed, 98 * carries);
}

INSTANTIATE_TEST_SUITE_P(Fields, Ptx, ::testing::ValuesIn(primes), ::testing::PrintToStringParamName());

}  // namespace
}  // namespace millrace::testing
