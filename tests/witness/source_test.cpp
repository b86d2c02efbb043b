#include <gmpxx.h>

#include <fstream>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <csignal>
#include "common/formats/integer_text.hpp"
#include "common/formats/primes.hpp"
#include "common/protocol/owner.hpp"
#include "synth_worker/witness/circom_module.hpp"
#include "synth_worker/witness/confinement.hpp"
#include "synth_worker/witness/input_json.hpp"
#include "synth_worker/witness/witness_program.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {
namespace {

using namespace witness;
using namespace std::chrono_literals;
using ::testing::HasSubstr;

constexpr Limits usual_limits{256 * mebibyte, 5min};

std::string data(const std::string& name) { return read_file(data_path(name)); }

class WitnessTest : public ::testing::Test {
protected:
    static CircomModule module(const std::string& name, const Limits& limits = usual_limits) {
        return {file_with(data(name), "circuit.wasm"), limits};
    }

    std::string calculate(const Source& source, const std::string& input) {
        log_ = {};
        Descriptor output = create_memory_file("witness");
        source.calculate(file_with(input, "input.json"), output, log_);
        return content_of(MappedFile(std::move(output), "witness"));
    }

    ::testing::AssertionResult refuses(const Source& source, const std::string& input, Fault fault, const char* words) {
        return fails_with(fault, words, [&] { calculate(source, input); }) << " for " << input;
    }

    std::string value_of(const std::string& spelling) {
        log_ = {};
        const InputJson input(file_with(R"({"a":)" + spelling + "}"), scalar_modulus(CurveId::bn254), usual_limits,
                              log_);
        return to_decimal(input.signals().at(0).values.at(0));
    }

    OwnerLog log_;
};

using InputFile = WitnessTest;
using Circom = WitnessTest;

TEST_F(InputFile, TakesEverySpellingOfAnInteger) {
    for (const char* spelling : {"250", R"("250")", R"("0xfA")", R"("0XFA")", R"("0o372")", R"("0b11111010")",
                                 R"("00250")", R"(" +250 ")", "250.0", "2.5e2", "25E+1", "2500e-1", R"([[["250"]]])"}) {
        EXPECT_EQ(value_of(spelling), "250") << spelling;
    }
    for (const char* spelling : {"false", "-0", "0.0", "0e99"}) EXPECT_EQ(value_of(spelling), "0") << spelling;
    EXPECT_EQ(value_of("true"), "1");
    EXPECT_EQ(value_of("9.007199254740992e15"), "9007199254740992");
}

TEST_F(InputFile, ReadsIntegersOfAnyLengthAsGmpDoesAndWarnsOfThosePastTheModulus) {
    const mpz_class prime(to_decimal(scalar_modulus(CurveId::bn254)));
    gmp_randclass random(gmp_randinit_default);
    for (unsigned bits = 1; bits < 3000; bits += 1 + bits / 16) {
        const mpz_class size = bits == 1 ? prime : mpz_class(random.get_z_bits(bits));
        const mpz_class negated = (prime - size % prime) % prime, reduced = size % prime;
        EXPECT_EQ(value_of("-" + size.get_str()), negated.get_str());
        EXPECT_EQ(value_of("\"0x" + size.get_str(16) + '"'), reduced.get_str());
        EXPECT_EQ(value_of(size.get_str()), reduced.get_str());
        EXPECT_EQ(log_.finish().find(R"("a" is past the field's modulus)") != std::string::npos, size >= prime);
    }
}

TEST_F(InputFile, RefusesWhatIsNoIntegerAndNamesTheSignal) {
    const std::pair<const char*, const char*> cases[] = {{"{}", R"("a" is an empty object)"},
                                                         {"1.5", R"("a" is a fraction)"},
                                                         {"[[1],[2,1e-3]]", R"("a[1][1]" is a fraction)"},
                                                         {"9.007199254740993e15", "past 2^53"},
                                                         {"1e300", "past 2^53"},

                                                         {R"("1e3")", "write 0x before it"},
                                                         {R"({"x":null})", R"("a.x" is null)"},
                                                         {R"(" ")", "empty string"},
                                                         {R"("0x")", "not an integer"},
                                                         {R"("0b12")", "not an integer"},
                                                         {R"("--1")", "not an integer"},
                                                         {R"("1,000")", "not an integer"},
                                                         {R"([1,{"x":2}])", "object among numbers"},
                                                         {R"(1,"a":1)", R"("a" twice)"},
                                                         {R"({"x":1},"a.x":1)", R"("a.x" more than once)"},
                                                         {R"([1,2],"a.y":1)", R"("a.y" more than once)"}};
    for (const auto& bad : cases)
        EXPECT_TRUE(fails_with(Fault::input, bad.second, [&] { value_of(bad.first); })) << bad.first;
    EXPECT_TRUE(fails_with(Fault::input, "too large", [&] { value_of(std::string(5 * mebibyte, '1')); }));
}

TEST_F(Circom, GivesTheBytesOfSnarkjs) {
    for (const std::string name :
         {"edge/assert_log_bn/", "edge/bus_bn/", "edge/multidim_bls/", "edge/extreme_scalars_bls/"}) {
        EXPECT_EQ(calculate(module(name + "circuit.wasm"), data(name + "input.json")), data(name + "witness.wtns"))
            << name;
    }
    for (const std::string name : {"inputs/operators_bn128", "inputs/operators_goldilocks"}) {
        EXPECT_EQ(calculate(module(name + ".wasm"), data("inputs/operators.json")), data(name + ".wtns")) << name;
    }
}

TEST_F(Circom, PaysNoHeedToTheNamesOfFunctions) {
    std::string content = data("inputs/operators_bn128.wasm");
    const std::size_t add = content.rfind("Fr_add"), multiply = content.rfind("Fr_mul");
    content.replace(add, 6, "Fr_mul").replace(multiply, 6, "Fr_add");
    EXPECT_EQ(calculate(CircomModule(file_with(content), usual_limits), data("inputs/operators.json")),
              data("inputs/operators_bn128.wtns"));
}

TEST_F(Circom, TakesBusesAsObjectsInAnyOrder) {
    const std::string input =
        "\xef\xbb\xbf"
        R"({"s":{"w":7,"p":[{"x":3,"y":4},{"y":6,"x":5}]},"q":{"y":2,"x":1}})";
    EXPECT_EQ(calculate(module("edge/bus_bn/circuit.wasm"), input), data("edge/bus_bn/witness.wtns"));
}

TEST_F(Circom, RefusesUnknownAndMissingSignalsAndWrongCounts) {
    const CircomModule later = module("inputs/circuit.wasm"), early = module("inputs/early.wasm");
    EXPECT_TRUE(
        refuses(later, R"({"a":-5,"m":[1,2,3,4],"zz":1})", Fault::input, R"("zz", but circuit.wasm has no such)"));
    EXPECT_TRUE(refuses(later, R"({"a":[5,6],"m":[1,2,3]})", Fault::input,
                        R"(2 values for the signal "a", but circuit.wasm expects 1)"));
    EXPECT_TRUE(refuses(later, R"({"a":5})", Fault::input, "1 of 5"));
    EXPECT_TRUE(refuses(later, "[5]", Fault::input, "must be a JSON object"));
    EXPECT_TRUE(refuses(early, R"({"mode":[0,1],"m":[2]})", Fault::input, R"("mode", but circuit.wasm expects 1)"));
    EXPECT_TRUE(refuses(early, R"({"mode":0,"n":[1,2]})", Fault::input, R"("n", but circuit.wasm has no such)"));
    EXPECT_TRUE(refuses(early, R"({"m":[1,2]})", Fault::input, "2 of 3"));
}

TEST_F(Circom, GivesAFailedAssertsTemplateAndLineAndKeepsWhatWasLogged) {
    const CircomModule circuit = module("edge/assert_log_bn/circuit.wasm");
    const std::string minus_one = to_decimal(scalar_modulus(CurveId::bn254) - Scalar{1});
    EXPECT_TRUE(refuses(circuit, R"({"a":200,"sq":40000})", Fault::job,
                        "in template Inner_0, line 2, called from template T_1, line 3"));
    EXPECT_EQ(log_.finish(), "a is 200\n" + minus_one + "\n\n");
    calculate(circuit, R"({"a":7,"sq":49})");
    EXPECT_EQ(log_.finish(), "a is 7\n" + minus_one + "\n\ndone 343 ok\n");
}

TEST_F(Circom, FailsOnlyTheWitnessThatTrapsAndStartsTheNextAfresh) {
    const CircomModule early = module("inputs/early.wasm", {8 * mebibyte, 5min});
    int mode = 0;
    for (const char* cause : {"template Early_0, line 12", "out of stack", "outside its memory", "by zero", "its table",
                              "unreachable", "witness_memory is 8"}) {
        EXPECT_TRUE(refuses(early, fmt::format(R"({{"mode":{},"m":[5,6]}})", ++mode), Fault::job, cause));
        EXPECT_EQ(log_.finish(), mode == 7 ? "5\n113\n" : "5\n");
        // The module never resets its count of inputs, so it runs and logs only in new memory.
        EXPECT_THAT(calculate(early, R"({"m":[7,-1],"mode":0})"),
                    ::testing::EndsWith(bytes_of(std::array{1, 0, 7, 100})));
        EXPECT_EQ(log_.finish(), "7\n");
    }
}

TEST_F(Circom, StopsAtTheTimeLimitAndBoundsItsLog) {
    const CircomModule early = module("inputs/early.wasm", {mebibyte, 200ms});
    EXPECT_TRUE(refuses(early, R"({"mode":8,"m":[5,6]})", Fault::job, "stopped after 0.2 s"));
    EXPECT_TRUE(refuses(early, R"({"mode":9,"m":[5,6]})", Fault::job, "stopped after 0.2 s"));
    for (int line = 0; line < 100000; ++line) log_.write("\x1b[2J\n");
    const std::string text = log_.finish();
    EXPECT_LT(text.size(), 64 * kibibyte);
    EXPECT_THAT(text, ::testing::AllOf(HasSubstr("lines are left out"), ::testing::EndsWith("\\x1b[2J\n")));
}

TEST_F(Circom, RefusesOtherModulesByName) {
    using namespace std::string_literals;
    const auto open = [](const std::string& content) { CircomModule(file_with(content), usual_limits); };
    const std::string six_parameters = "\1\12\1\140\6\177\177\177\177\177\177\0"s;
    const std::string start = "\0asm\1\0\0\0"s;
    EXPECT_TRUE(fails_with(Fault::input, "no function init",
                           [&] { open(start + six_parameters + "\2\17\1\3env\6memory\2\0\1"s); }));
    EXPECT_TRUE(fails_with(Fault::input, "no function init", [&] { open(start + "\5\3\1\0\1"s); }));
    EXPECT_TRUE(fails_with(Fault::input, "truncated", [&] { open(data("inputs/circuit.wasm").substr(0, 20000)); }));
    EXPECT_TRUE(fails_with(Fault::input, "is JSON", [&] { open("{}"); }));
    const KeyHeader key = read_key_header(MappedFile(data_path("edge/one_constraint_bn/circuit.zkey")));
    EXPECT_TRUE(fails_with(Fault::input, "goldilocks, but a.zkey",
                           [&] { module("inputs/operators_goldilocks.wasm").check_fits(key, "a.zkey"); }));
    EXPECT_TRUE(fails_with(Fault::input, "7 values, but a.zkey expects 4",
                           [&] { module("inputs/circuit.wasm").check_fits(key, "a.zkey"); }));
}

TEST_F(Circom, SurvivesDamagedModules) {
    const auto run = [&](const char* input) {
        return [this, input](const std::string& content) {
            calculate(CircomModule(file_with(content), {4 * mebibyte, 20ms}), input);
        };
    };
    EXPECT_GT(count_refused_mutations(data("inputs/early.wasm"), 2000, run(R"({"mode":0,"m":[5,6]})")), 1000U);
    EXPECT_GT(count_refused_mutations(data("inputs/circuit.wasm"), 300, run(R"({"a":-5,"m":[1,2,3,4]})")), 100U);
}

TEST_F(Circom, LeavesMemoryFlatOverTenThousandWitnesses) {
    const CircomModule circuit = module("edge/assert_log_bn/circuit.wasm");
    const auto mapped_pages_after = [&](int witnesses) {
        for (int i = 0; i < witnesses; ++i) calculate(circuit, R"({"a":7,"sq":49})");
        std::uint64_t pages = 0;
        std::ifstream("/proc/self/statm") >> pages;
        return pages;
    };
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the sanitizer holds freed memory back";
#endif
    const std::uint64_t before = mapped_pages_after(100);
    EXPECT_LT(mapped_pages_after(10000), before + 64);
}

class Program : public WitnessTest {
protected:
    WitnessProgram script(const std::string& commands, const Limits& limits = usual_limits) {
        write_file(path_, "#!/bin/sh\n" + commands + "\n");
        std::filesystem::permissions(path_, std::filesystem::perms::owner_all);
        return {{path_, file_with(read_file(path_), path_), std::nullopt},
                read_key_header(MappedFile(folder_ / "circuit.zkey")),
                limits};
    }

    const std::filesystem::path folder_ = data_path("edge/one_constraint_bn");
    const ScratchFolder scratch_;
    const std::string path_ = scratch_ / "a b; $(c)";
};

TEST_F(Program, GetsExactDecimalStringsAndGivesItsWitnessAndOutput) {
    const auto program = script(fmt::format(R"(cat "$1"; cat '{}' > "$2")", (folder_ / "witness.wtns").string()));
    EXPECT_EQ(calculate(program, R"({"a": [9007199254740993, true], "b": {"x": "0x10"}})"),
              read_file(folder_ / "witness.wtns"));
    EXPECT_EQ(log_.finish(), R"({"a":["9007199254740993","1"],"b":{"x":"16"}})"
                             "\n");
}

TEST_F(Program, FailsTheJobUnlessItExitsWellWithAWitnessThatFits) {
    const std::string writes = fmt::format(R"(cat '{}' > "$2"; )", (folder_ / "witness.wtns").string());
    EXPECT_TRUE(refuses(script(writes + "echo why >&2; exit 3"), "{}", Fault::job, "exited with status 3"));
    EXPECT_EQ(log_.finish(), "why\n");
    EXPECT_TRUE(refuses(script(writes + "kill -9 $$"), "{}", Fault::job, "SIGKILL"));
    EXPECT_TRUE(refuses(script("true"), "{}", Fault::job, "wrote no witness"));
    EXPECT_TRUE(refuses(script(fmt::format(R"(cat '{}' > "$2")", data_path("edge/bus_bn/witness.wtns").string())), "{}",
                        Fault::input, "expects 4"));
    EXPECT_TRUE(refuses(script("sleep 1000", {64 * mebibyte, 50ms}), "{}", Fault::job, "stopped after 0.05 s"));
    EXPECT_TRUE(refuses(script("ulimit -d; exit 1", {64 * mebibyte, 5min}), "{}", Fault::job, "status 1"));
    EXPECT_EQ(log_.finish(), "65536\n");
}

TEST_F(Program, RunsAsItWasAddedBesideItsNeighboursOnceItHasBeenReplaced) {
    write_file(scratch_ / "neighbour", "here");
    auto program = script(R"sh(cat "$(dirname "$0")/neighbour"; exit 3)sh");
    script("echo another");
    program.look_at_original();
    EXPECT_TRUE(refuses(program, "{}", Fault::job, "status 3"));
    EXPECT_EQ(log_.finish(), "here\n");
}

TEST_F(Program, LeavesItsFailuresAndTheHostsLimitsForAnotherHostToTry) {
    using protocol::Owner;
    const auto owner = [&](const Source& source, const std::string& input) {
        try {
            calculate(source, input);
        } catch (const Error&) {
            return std::optional(owner_of(protocol::Failure::current("calculating")));
        }
        return std::optional<Owner>();
    };
    EXPECT_EQ(owner(script("cat missing.dat"), "{}"), Owner::host);
    EXPECT_EQ(owner(script("sleep 1000", {64 * mebibyte, 50ms}), "{}"), Owner::host);
    EXPECT_EQ(owner(script("true"), "[]"), Owner::job);
    const CircomModule early = module("inputs/early.wasm", {8 * mebibyte, 5min});
    EXPECT_EQ(owner(early, R"({"mode":7,"m":[5,6]})"), Owner::host);
    EXPECT_EQ(owner(early, R"({"mode":0,"m":[5,6]})" + std::string(mebibyte, ' ')), Owner::host);
    EXPECT_EQ(owner(early, R"({"mode":1,"m":[5,6]})"), Owner::job);
}

TEST(ConfinementDeathTest, LeavesAProcessNothingButItsOwnFilesAndMemory) {
    const auto reach_out = [] {
        const Descriptor own = create_memory_file("own"), other = create_memory_file("other");
        const pid_t parent = ::getppid();
        Confinement().enter({own.get()});
        const auto is_refused = [](long result) { return result == -1 && errno == EPERM; };
        struct stat status {};
        const std::array held{
            ::write(own.get(), "x", 1) == 1,
            ::write(other.get(), "x", 1) == -1,
            is_refused(::open("/dev/null", O_RDONLY)),
            is_refused(::fstatat(AT_FDCWD, "/", &status, AT_EMPTY_PATH)),
            is_refused(::socket(AF_UNIX, SOCK_STREAM, 0)),
            is_refused(::kill(parent, 0)),
            is_refused(::fork()),
            is_refused(::execl("/bin/false", "false", nullptr)),
            ::mmap(nullptr, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED};
        std::_Exit(10 + std::count(held.begin(), held.end(), true));
    };
    EXPECT_EXIT(reach_out(), ::testing::ExitedWithCode(19), "");
}

}  // namespace
}  // namespace millrace::testing
