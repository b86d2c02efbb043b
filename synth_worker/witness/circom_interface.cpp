#include "synth_worker/witness/circom_interface.hpp"

#include <algorithm>

#include "common/base/printable.hpp"

namespace millrace::witness {
namespace {

/// In the order of `CircomInterface::Import`.
constexpr std::array<std::string_view, 4> import_names{"runtime.exceptionHandler", "runtime.printErrorMessage",
                                                       "runtime.writeBufferMessage", "runtime.showSharedRWMemory"};

[[noreturn]] void refuse_module(const wasm::Module& module, const std::string& feature) {
    wasm::ByteReader({}, module.file.name()).foreign(feature);
}

void check_type(const wasm::Module& module, std::uint32_t function, std::string_view name, std::uint8_t parameters,
                wasm::Type result) {
    wasm::Signature wanted{.parameter_count = parameters, .result = result};
    std::fill_n(wanted.parameters.begin(), parameters, wasm::Type::i32);
    if (module.functions[function].signature.id() != wanted.id())
        refuse_module(module, fmt::format("the wrong type for {}", name));
}

}  // namespace

CircomInterface::CircomInterface(const wasm::Module& module) {
    using wasm::Type;
    for (const std::string& name : module.imports) {
        const auto* known = std::find(import_names.begin(), import_names.end(), name);
        if (known == import_names.end()) refuse_module(module, "the import " + printable(name.substr(0, 80)));
        const auto import = static_cast<Import>(known - import_names.begin());
        check_type(module, imports.size(), name, import == Import::exception ? 1 : 0, Type::none);
        imports.push_back(import);
    }
    const auto optional = [&](std::string_view name, std::uint8_t parameters,
                              Type result) -> std::optional<std::uint32_t> {
        const auto found = module.exports.find(name);
        if (found == module.exports.end()) return std::nullopt;
        check_type(module, found->second, name, parameters, result);
        return found->second;
    };
    const auto required = [&](std::string_view name, std::uint8_t parameters, Type result) {
        if (const auto function = optional(name, parameters, result)) return *function;
        refuse_module(module, fmt::format("no function {}", name));
    };
    init = required("init", 1, Type::none);
    get_prime = required("getRawPrime", 0, Type::none);
    value_words = required("getFieldNumLen32", 0, Type::i32);
    read_word = required("readSharedRWMemory", 1, Type::i32);
    write_word = required("writeSharedRWMemory", 2, Type::none);
    set_input = required("setInputSignal", 3, Type::none);
    input_count = required("getInputSize", 0, Type::i32);
    wire_count = required("getWitnessSize", 0, Type::i32);
    get_wire = required("getWitness", 1, Type::none);
    input_size = optional("getInputSignalSize", 2, Type::i32);
    message_character = optional("getMessageChar", 0, Type::i32);
    shared_address = optional("getSharedRWMemoryStart", 0, Type::i32);
}

bool CircomInterface::has(Import import) const {
    return std::find(imports.begin(), imports.end(), import) != imports.end();
}

}  // namespace millrace::witness
