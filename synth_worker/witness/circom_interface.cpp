#include "synth_worker/witness/circom_interface.hpp"

#include <algorithm>

#include "common/base/printable.hpp"
#include "synth_worker/witness/wasm/opcodes.hpp"

namespace millrace::witness {
namespace {

using wasm::Type;

/// Finds a module's functions by name, and refuses one whose parameters are not so many i32.
class Functions {
public:
    explicit Functions(const wasm::Module& module) : module_(module) {}

    [[nodiscard]] std::optional<std::uint32_t> optional(std::string_view name, std::uint8_t parameters,
                                                        Type result) const {
        const auto found = module_.exports.find(name);
        if (found == module_.exports.end()) return std::nullopt;
        check_type(found->second, name, parameters, result);
        return found->second;
    }

    [[nodiscard]] std::uint32_t required(std::string_view name, std::uint8_t parameters, Type result) const {
        if (const auto function = optional(name, parameters, result)) return *function;
        refuse(fmt::format("no function {}", name));
    }

    template <class Import>
    [[nodiscard]] std::vector<Import> imports(
        const std::map<std::string_view, std::pair<Import, std::uint8_t>>& known) const {
        std::vector<Import> found;
        for (const std::string& name : module_.imports) {
            const auto entry = known.find(name);
            if (entry == known.end()) refuse("the import " + printable(name.substr(0, 80)));
            check_type(found.size(), name, entry->second.second, Type::none);
            found.push_back(entry->second.first);
        }
        return found;
    }

    [[noreturn]] void refuse(const std::string& feature) const {
        wasm::ByteReader({}, module_.file.name()).foreign(feature);
    }

private:
    void check_type(std::uint32_t function, std::string_view name, std::uint8_t parameters, Type result) const {
        wasm::Signature wanted{.parameter_count = parameters, .result = result};
        std::fill_n(wanted.parameters.begin(), parameters, Type::i32);
        if (module_.functions[function].signature.id() != wanted.id())
            refuse(fmt::format("the wrong type for {}", name));
    }

    const wasm::Module& module_;
};

/// `init` begins by storing the number of inputs in the counter of those yet to be set.
std::optional<std::uint32_t> inputs_stored_by(wasm::ByteReader init) {
    if (init.at_end()) return std::nullopt;
    for (std::uint64_t numbers = 2 * std::uint64_t{init.number()}; numbers > 0; --numbers) init.number();
    if (init.byte() != wasm::op::i32_const) return std::nullopt;
    init.constant32();
    if (init.byte() != wasm::op::i32_const) return std::nullopt;
    const std::uint32_t count = init.constant32();
    return init.byte() == wasm::op::i32_store ? std::optional(count) : std::nullopt;
}

}  // namespace

CircomInterface::CircomInterface(const wasm::Module& module) {
    const Functions functions(module);
    imports = functions.imports<Import>({{"runtime.exceptionHandler", {Import::exception, 1}},
                                         {"runtime.printErrorMessage", {Import::print_error, 0}},
                                         {"runtime.writeBufferMessage", {Import::write_message, 0}},
                                         {"runtime.showSharedRWMemory", {Import::show_value, 0}},
                                         {"runtime.printDebug", {Import::debug, 1}}});
    init = functions.required("init", 1, Type::none);
    get_prime = functions.required("getRawPrime", 0, Type::none);
    value_words = functions.required("getFieldNumLen32", 0, Type::i32);
    read_word = functions.required("readSharedRWMemory", 1, Type::i32);
    write_word = functions.required("writeSharedRWMemory", 2, Type::none);
    set_input = functions.required("setInputSignal", 3, Type::none);
    wire_count = functions.required("getWitnessSize", 0, Type::i32);
    get_wire = functions.required("getWitness", 1, Type::none);
    input_count = functions.optional("getInputSize", 0, Type::i32);
    input_size = functions.optional("getInputSignalSize", 2, Type::i32);
    message_character = functions.optional("getMessageChar", 0, Type::i32);
    shared_address = functions.optional("getSharedRWMemoryStart", 0, Type::i32);
    minor_version = functions.optional("getMinorVersion", 0, Type::i32);
    patch_version = functions.optional("getPatchVersion", 0, Type::i32);
    if (input_count) return;
    const auto count = inputs_stored_by({module.functions[init].body, module.file.name()});
    if (!count) functions.refuse("no function getInputSize");
    inputs_by_init = *count;
}

bool CircomInterface::has(Import import) const {
    return std::find(imports.begin(), imports.end(), import) != imports.end();
}

Circom05Interface::Circom05Interface(const wasm::Module& module) {
    const Functions functions(module);
    imports = functions.imports<Import>({{"runtime.error", {Import::error, 6}},
                                         {"runtime.log", {Import::log, 1}},
                                         {"runtime.logSetSignal", {Import::trace, 2}},
                                         {"runtime.logGetSignal", {Import::trace, 2}},
                                         {"runtime.logStartComponent", {Import::trace, 1}},
                                         {"runtime.logFinishComponent", {Import::trace, 1}}});
    init = functions.required("init", 1, Type::none);
    wire_count = functions.required("getNVars", 0, Type::i32);
    value_bytes = functions.required("getFrLen", 0, Type::i32);
    get_prime = functions.required("getPRawPrime", 0, Type::i32);
    find_signal = functions.required("getSignalOffset32", 4, Type::none);
    set_signal = functions.required("setSignal", 4, Type::none);
    get_wires = functions.required("getWitnessBuffer", 0, Type::i32);
}

}  // namespace millrace::witness
