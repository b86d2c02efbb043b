// WebAssembly: parsed, translated and run within limits.
#include "common/formats/snarkjs/wtns.hpp"
#include "common/os/shared_memory.hpp"
#include "synth_worker/witness/circom_module.hpp"
#include "synth_worker/witness/wasm/instance.hpp"
#include "tests/fuzz/target.hpp"

namespace millrace::fuzz {
namespace {
using namespace std::string_literals;

constexpr std::uint64_t wasm_memory_bytes = 16 * mebibyte;
/// Short, since mutations make many endless loops. Running out of time is a refusal.
constexpr std::chrono::milliseconds short_time{20}, circom_time{500};

std::string with_size(const std::string& content) {
    std::string size;
    std::size_t rest = content.size();
    for (; rest > 0x7f; rest >>= 7) size += static_cast<char>(rest | 0x80);
    return size + static_cast<char>(rest) + content;
}

/// Its one function takes (i32, i64), gives an i64, has 8 more locals of each type, is exported and is in the table.
std::string module_around(std::string_view instructions) {
    const std::string body = "\x02\x08\x7f\x08\x7e"s + std::string(instructions) + '\x0b';
    return "\0asm\1\0\0\0"s + '\1' + with_size("\1\x60\2\x7f\x7e\1\x7e") + '\3' + with_size("\1\0"s) + '\4' +
           with_size("\1\x70\0\2"s) + '\5' + with_size("\1\1\1\2") + '\7' + with_size("\1\1f\0\0"s) + '\x09' +
           with_size("\1\0\x41\0\x0b\1\0"s) + '\x0a' + with_size('\1' + with_size(body)) + '\x0b' +
           with_size("\1\0\x41\4\x0b\2hi"s);
}

/// Each opcode with one and two operands of each type, and as a load or a store; then some control flow.
Seeds instruction_seeds() {
    const std::string result = "\x20\1\x0f"s;  // local.get 1, return
    Seeds seeds{"\x02\x40\x03\x40\x20\0\x41\1\x6b\x22\0\x45\x0d\1\x0c\0\x0b\x0b\x20\1"s,
                "\x20\0\x04\x7e\x42\1\x05\x41\1\x20\1\x10\0\x0b"s,
                "\x41\0\x20\1\x41\1\x11\0\0"s,
                "\x02\x7e\x20\1\x20\0\x0e\2\0\1\0\x0b"s,
                "\x20\1\x42\7\x20\0\x1b"s,
                "\x20\0\x40\0\x3f\0\x6a\xad"s};
    for (unsigned opcode = 0x28; opcode <= 0xc4; ++opcode) {
        const std::string instruction = static_cast<char>(opcode) + (opcode <= 0x3e ? "\0\4"s : ""s) + result;
        seeds.insert(seeds.end(), {"\x20\0\x20\0"s + instruction, "\x20\1\x20\1"s + instruction});
    }
    return seeds;
}

void run_module(std::string_view input) {
    const wasm::Module module(file_of(input));
    const wasm::MachineCode code(module, {}, wasm_memory_bytes);
    const auto results = [&] {
        wasm::Instance instance(module, code, wasm_memory_bytes, short_time,
                                [](std::uint32_t, wasm::ImportArguments) {});
        std::vector<std::uint64_t> values;
        for (const auto& exported : module.exports) {
            const wasm::Signature& signature = module.functions.at(exported.second).signature;
            if (signature.parameter_count > 3) continue;
            const std::uint64_t value = instance.call(exported.second, 3, 5, 7);
            if (signature.result == wasm::Type::none) continue;
            values.push_back(signature.result == wasm::Type::i32 ? static_cast<std::uint32_t>(value) : value);
        }
        expect(instance.memory().size() <= wasm_memory_bytes, "memory stays within its limit");
        return values;
    };
    const auto first = results();
    expect(results() == first, "a module sees nothing of the host, so two runs agree");
}

Seeds module_seeds() {
    Seeds seeds = files_ending(".wasm", 4096);
    seeds.push_back(module_around("\x20\1"));
    return seeds;
}

Seeds circom_seeds() {
    Seeds seeds = files_together({"input.json", "circuit.wasm"}, 36 * kibibyte);
    seeds.resize(std::min<std::size_t>(seeds.size(), 6));
    for (const std::string& small : files_ending(".wasm", 4096))
        seeds.push_back(joined({R"({"a": 1, "b": 2})", small}));
    return seeds;
}

void run_circom(std::string_view input) {
    const auto parts = split(input, 2);
    const witness::CircomModule module(file_of(parts[1]), {wasm_memory_bytes, circom_time});
    const Descriptor output = create_memory_file("witness");
    witness::OwnerLog log;
    module.calculate(file_of(parts[0]), output, log);
    expect(FileStamp::of(output).size_bytes <= wasm_memory_bytes + kibibyte, "a witness stays within the limit");
    read_witness(MappedFile(output.duplicate(), "the-witness"));
}

std::vector<Parser> wasm_parsers() {
    return {{"instructions", instruction_seeds, [](std::string_view input) { run_module(module_around(input)); }},
            {"module", module_seeds, run_module},
            {"circom", circom_seeds, run_circom}};
}

const bool wasm_added = add_target("wasm", wasm_parsers);

}  // namespace
}  // namespace millrace::fuzz
