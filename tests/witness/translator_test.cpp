#include "common/formats/primes.hpp"
#include "common/os/child_process.hpp"
#include "synth_worker/witness/field_library.hpp"
#include "synth_worker/witness/wasm/instance.hpp"
#include "synth_worker/witness/wasm/opcodes.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {
namespace {

using namespace wasm;
using Bytes = std::string;

constexpr std::uint64_t roomy_bytes = 64 << 20;
constexpr std::chrono::minutes ample_time{5};

Bytes bytes(std::initializer_list<std::uint64_t> values) { return {values.begin(), values.end()}; }

/// In the signed encoding, which also serves for unsigned numbers.
Bytes leb(std::int64_t value) {
    Bytes encoded;
    for (; value < -64 || value > 63; value >>= 7) encoded += static_cast<char>(value | 0x80);
    return encoded + static_cast<char>(value & 0x7f);
}

Bytes sized(const Bytes& content) { return leb(content.size()) + content; }

/// Its functions take (i32, i64), give an i64, and have 40 more locals of each type in turn. Each is exported under
/// its number, and is in the table.
Bytes module_of(const std::vector<Bytes>& bodies) {
    const Bytes count = leb(bodies.size());
    Bytes exports, elements, code, locals = leb(40);
    for (int pair = 0; pair < 20; ++pair) locals += bytes({1, 0x7f, 1, 0x7e});
    for (std::size_t i = 0; i < bodies.size(); ++i) {
        exports += sized(std::to_string(i)) + '\0' + leb(i);
        elements += leb(i);
        code += sized(locals + bodies[i] + bytes({op::end}));
    }
    return bytes({0, 'a', 's', 'm', 1, 0, 0, 0, 1}) + sized(bytes({1, 0x60, 2, 0x7f, 0x7e, 1, 0x7e})) + '\3' +
           sized(count + Bytes(bodies.size(), '\0')) + '\4' + sized(bytes({1, 0x70, 0}) + count) + '\5' +
           sized(bytes({1, 1, 1, 2})) + '\7' + sized(count + exports) + '\11' +
           sized(bytes({1, 0, op::i32_const, 0, op::end}) + count + elements) + '\12' + sized(count + code);
}

/// Writes valid programs that end, from every instruction that the translator takes.
class ProgramWriter {
public:
    Bytes value(bool wide, int depth) {
        const auto next = [&](bool next_wide) { return value(next_wide, depth - 1); };
        const std::uint64_t type = wide ? 0x7e : 0x7f;
        const bool any = pick(2) != 0;
        switch (pick(depth <= 0 ? 2 : 19)) {
            case 0:
                return constant(wide);
            case 1:
                return bytes({op::local_get, local(wide)});
            case 2:
                return next(wide) + bytes({op::local_tee, local(wide)});
            case 3:
                return next(wide) + constant(wide) + bytes({wide ? op::i64_add : op::i32_add});
            case 4:
                return wide ? next(false) + bytes({op::i64_extend_i32_s + pick(2)})
                            : next(true) + bytes({op::i32_wrap_i64});
            case 5:
                return next(wide) + bytes({op::i32_extend8_s + (wide ? 2 + pick(3) : pick(2))});
            case 6:
                return widened(wide, next(any) + next(any) + bytes({(any ? op::i64_eq : op::i32_eq) + pick(10)}));
            case 7:
                return next(wide) + next(wide) + condition(depth) + bytes({op::select});
            case 8:
                return condition(depth) + bytes({op::if_, type}) + next(wide) + bytes({op::else_}) + next(wide) +
                       bytes({op::end});
            case 9:
                return bytes({op::block, type}) + next(wide) + condition(depth) + bytes({op::br_if, 0, op::drop}) +
                       next(wide) + bytes({op::end});
            case 10:
                return bytes({op::block, type, op::block, type}) + next(any) + next(wide) + condition(depth) +
                       bytes({op::br_table, 1, 1, 0, op::select, op::end}) + next(wide) +
                       bytes({wide ? op::i64_add : op::i32_add, op::end});
            case 11:
                return address(depth) + bytes({any    ? 0x28U + wide
                                               : wide ? 0x30 + pick(6)
                                                      : 0x2c + pick(4),
                                               0, pick(64)});
            case 12:
                return address(depth) + next(any) +
                       bytes({pick(3) == 0 ? 0x36U + any
                              : any        ? 0x3c + pick(3)
                                           : 0x3a + pick(2),
                              0, pick(64)}) +
                       next(wide);
            case 13: {  // The first four functions are too shallow to call any.
                if (depth < 3)
                    return widened(wide,
                                   any ? bytes({op::memory_size, 0}) : condition(depth) + bytes({op::memory_grow, 0}));
                const Bytes call =
                    any ? bytes({op::call, pick(4)}) : bytes({op::i32_const, pick(4), op::call_indirect, 0, 0});
                return next(false) + next(true) + call + (wide ? "" : bytes({op::i32_wrap_i64}));
            }
            case 14: {
                const std::uint64_t turns = 10 + 2 * depth;
                return bytes({op::loop, type}) + next(wide) +
                       bytes({op::local_get, turns, op::i32_const, 1, op::i32_add, op::local_tee, turns, op::i32_const,
                              3, op::i32_eq + 3U, op::br_if, 0, op::end});
            }
            case 15:
                return next(any) + bytes({op::local_set, local(any)}) + next(wide);
            default:
                return next(wide) + next(wide) + bytes({(wide ? op::i64_add : op::i32_add) + pick(15)});
        }
    }

private:
    std::uint64_t pick(std::uint64_t count) { return random_() % count; }
    std::uint64_t local(bool wide) { return 2 * pick(2) + wide; }
    static Bytes widened(bool wide, const Bytes& code) { return wide ? code + bytes({op::i64_extend_i32_u}) : code; }

    Bytes constant(bool wide) {
        const std::int64_t choices[] = {1, -1, 33, wide ? INT64_MIN : INT32_MIN, static_cast<std::int64_t>(random_())};
        const std::int64_t choice = choices[pick(5)];
        return wide ? bytes({op::i64_const}) + leb(choice)
                    : bytes({op::i32_const}) + leb(static_cast<std::int32_t>(choice));
    }

    Bytes condition(int depth) {
        return pick(2) == 0 ? value(false, depth - 1) + bytes({op::i32_const, 1, 0x71})
                            : value(true, depth - 1) + bytes({op::i64_eqz});
    }

    Bytes address(int depth) {
        if (pick(16) == 0) return value(false, depth - 1);
        if (pick(4) == 0)
            return bytes({op::i32_const}) + leb(pick(4) == 0 ? 2 * memory_page_bytes - pick(200) : pick(64));
        return value(false, depth - 1) + bytes({op::i32_const, 63, 0x71});
    }

    std::mt19937_64 random_{7};
};

TEST(Translator, GivesTheResultsAndTrapsOfNodeOnRandomPrograms) {
    ProgramWriter writer;
    // Enough that calls cross from one batch of translation to another.
    std::vector<Bytes> bodies(4000);
    for (std::size_t i = 0; i < bodies.size(); ++i) bodies[i] = writer.value(true, i < 4 ? 2 : 5);
    const Module module(file_with(module_of(bodies)));
    ASSERT_GT(module.file.bytes().size(), 500000U);

    const Descriptor printed = create_memory_file("node");
    const char* script = R"(
        const {exports} = new WebAssembly.Instance(new WebAssembly.Module(require('fs').readFileSync('/dev/stdin')));
        const run = (f, i) => { try { return BigInt.asUintN(64, f(i, -3n)); } catch (error) { return 'trap'; } };
        console.log(Object.values(exports).map(run).join('\n'));)";
    const ExitStatus status =
        ChildProcess({"/usr/bin/env", {"node", "-e", script}, {module.file.descriptor().get(), printed.get(), 2}})
            .wait();
    if (status.code == ChildProcess::cannot_run) GTEST_SKIP() << "Node.js is not installed";
    ASSERT_EQ(status.code, 0);
    std::istringstream expected(content_of(MappedFile(printed.duplicate(), "node")));

    const MachineCode code(module, {}, roomy_bytes);
    Instance instance(module, code, roomy_bytes, ample_time, nullptr);
    std::size_t traps = 0;
    for (std::uint32_t function = 0; function < bodies.size(); ++function) {
        std::string ours = "trap", theirs;
        try {
            ours = std::to_string(instance.call(function, function, -std::uint64_t{3}));
        } catch (const Error&) {
            ++traps;
        }
        expected >> theirs;
        ASSERT_EQ(ours, theirs) << "function " << function;
    }
    EXPECT_GT(traps, 100U);
    EXPECT_LT(traps, bodies.size() * 2 / 3);
}

TEST(Translator, TrapsOnEveryAccessThatLeavesMemoryByAByteOrWraps) {
    const auto load_at = [](std::uint32_t offset) { return bytes({op::local_get, 0, 0x29, 0}) + leb(offset); };
    const Module module(file_with(module_of({load_at(0), load_at(8), load_at(UINT32_MAX), load_at(INT32_MAX - 3)})));
    const MachineCode code(module, {}, roomy_bytes);
    Instance instance(module, code, roomy_bytes, ample_time, nullptr);
    EXPECT_EQ(instance.call(0, 65528), 0U);
    EXPECT_EQ(instance.call(1, 65520), 0U);
    for (const auto& access : std::vector<std::array<std::uint32_t, 2>>{
             {0, 65529}, {1, 65521}, {0, UINT32_MAX}, {1, UINT32_MAX - 7}, {2, 1}, {3, 0}}) {
        EXPECT_TRUE(fails_with(Fault::job, "outside its memory", [&] { instance.call(access[0], access[1]); }));
    }
}

TEST(Translator, RefusesInvalidCodeAndNamesTheCause) {
    const std::pair<Bytes, const char*> cases[] = {
        {bytes({op::i64_add}), "lacks an operand"},
        {bytes({op::local_get, 0}), "wrong type"},
        {bytes({op::local_get, 42}), "out of range"},
        {bytes({op::br, 1}), "out of range"},
        {bytes({op::call, 1}), "out of range"},
        {bytes({op::local_get, 1, op::local_get, 1}), "leaves operands"},
        {bytes({op::local_get, 1, op::block, 0x40, op::drop, op::end}), "lacks an operand"},
        {bytes({op::block, 0x40}), "truncated"},
        {bytes({0x43, 0, 0, 0, 0}), "instruction 0x43"}};
    for (const auto& invalid : cases) {
        const Module module(file_with(module_of({invalid.first})));
        EXPECT_TRUE(fails_with(Fault::input, invalid.second, [&] { MachineCode(module, {}, roomy_bytes); }));
    }
}

/// Calls field functions of one module twice: as the module has them, and with the native ones in front.
class NativeField : public ::testing::TestWithParam<std::pair<const char*, CurveId>> {
protected:
    using FieldFunction = witness::FieldFunction;
    static constexpr std::uint32_t first = 100000, second = 100040, result = 100080;
    static constexpr std::uint32_t to_montgomery = 37;

    std::uint64_t call(Instance& instance, FieldFunction function, std::uint32_t a, std::uint32_t b = 0,
                       std::uint32_t c = 0) {
        return instance.call(module_.imports.size() + static_cast<std::uint32_t>(function), a, b, c);
    }

    /// Puts the same random element in both instances, in any of the forms that its value can have.
    void draw(std::uint32_t at) {
        const Scalar prime = scalar_modulus(GetParam().second);
        const Limb smalls[] = {0, 1, random_() % 40, random_() % 300, INT32_MAX, Limb{1} << 31, random_() >> 33};
        const Scalar small{smalls[random_() % 7]};
        const Scalar choices[] = {small,
                                  small,
                                  small.is_zero() ? small : prime - small,
                                  (prime >> 1) + Scalar{random_() % 3} - Scalar{1},
                                  Scalar{{random_(), random_(), random_(), random_() % prime.limb[3]}},
                                  Scalar{random_()}};
        const Scalar value = choices[random_() % 6];
        const bool negative = !(Scalar{Limb{1} << 31} < prime - value);
        const bool is_short = (negative || value < Scalar{Limb{1} << 31}) && random_() % 3 != 0;
        const std::uint32_t head[] = {static_cast<std::uint32_t>(negative ? -(prime - value).limb[0] : value.limb[0]),
                                      is_short ? 0 : 1U << 31};
        std::memcpy(&own_.memory()[at], head, 8);
        std::memcpy(&own_.memory()[at + 8], is_short ? &prime : &value, 32);
        if (random_() % 2 == 0) call(own_, FieldFunction{to_montgomery}, at);
        std::memcpy(&native_.memory()[at], &own_.memory()[at], witness::element_bytes);
    }

    std::string outcome(Instance& instance, FieldFunction function, std::uint32_t to) {
        try {
            if (function == FieldFunction::is_true || function == FieldFunction::to_int)
                return std::to_string(call(instance, function, first));
            call(instance, function, to, first, function == FieldFunction::copy_many ? 2 : second);
        } catch (const Error& trap) {
            return trap.what();
        }
        std::string values;
        for (const std::uint32_t at : {first, second, to}) {
            call(instance, FieldFunction::to_long_plain, at);
            values.append(reinterpret_cast<const char*>(&instance.memory()[at + 8]), 32);
        }
        return values;
    }

    std::mt19937_64 random_{11};
    const Module module_{MappedFile(data_path(GetParam().first))};
    const Shortcuts shortcuts_ = witness::field_shortcuts(module_);
    const MachineCode own_code_{module_, {}, roomy_bytes}, native_code_{module_, shortcuts_, roomy_bytes};
    Instance own_{module_, own_code_, roomy_bytes, ample_time, nullptr};
    Instance native_{module_, native_code_, roomy_bytes, ample_time, nullptr};
};

TEST_P(NativeField, GivesTheValuesOfTheModulesOwnFunctions) {
    ASSERT_FALSE(shortcuts_.natives.empty());
    // Every function that circuits call, since those without a native form call others that have one.
    for (const std::uint32_t place : {33, 34, 35, 41, 43, 44, 45, 48, 49, 50, 51, 52, 53, 54,
                                      55, 56, 57, 58, 59, 68, 69, 71, 73, 75, 77, 78, 79, 80}) {
        const FieldFunction function{place};
        const bool is_slow = place >= 57 && place <= 59;
        const bool may_overwrite = place < 55 && place != 41;
        for (int round = 0; round < (is_slow ? 600 : 3000); ++round) {
            draw(first);
            draw(second);
            const std::uint32_t to =
                may_overwrite && round % 4 == 0 ? first + round / 4 % 2 * witness::element_bytes : result;
            ASSERT_EQ(outcome(native_, function, to), outcome(own_, function, to))
                << "function " << place << ", round " << round;
        }
    }
}

TEST_P(NativeField, LeavesAddressesOutsideMemoryToTheModuleWhichTraps) {
    std::vector<std::uint32_t> functions;
    for (const auto& native : shortcuts_.natives) functions.push_back(native.first);
    for (const auto& form : shortcuts_.short_forms) functions.push_back(form.first);
    for (const std::uint32_t function : functions) {
        for (const std::uint32_t outside : {static_cast<std::uint32_t>(native_.memory().size() - 2), UINT32_MAX - 16}) {
            EXPECT_TRUE(fails_with(Fault::job, "outside its memory", [&] {
                native_.call(function, outside, first, 2);
            })) << function;
        }
    }
}

TEST_P(NativeField, IsNotUsedIfAnInstructionOrAConstantOfTheLibraryDiffers) {
    const auto* start = module_.file.bytes().data();
    for (const std::byte* changed :
         {&module_.functions[module_.imports.size() + 44].body[20], module_.data[2].bytes.data()}) {
        std::string content = content_of(module_.file);
        content[changed - start] ^= 1;
        EXPECT_TRUE(witness::field_shortcuts(Module(file_with(content))).natives.empty());
    }
}

INSTANTIATE_TEST_SUITE_P(BothCurves, NativeField,
                         ::testing::Values(std::pair{"edge/bus_bn/circuit.wasm", CurveId::bn254},
                                           std::pair{"edge/multidim_bls/circuit.wasm", CurveId::bls12_381}),
                         [](const auto& info) { return info.index == 0 ? "Bn254" : "Bls12381"; });

}  // namespace
}  // namespace millrace::testing
