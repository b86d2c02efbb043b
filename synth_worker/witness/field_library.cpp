#include "synth_worker/witness/field_library.hpp"

#include <fmt/format.h>
#include <nettle/sha2.h>

#include "synth_worker/witness/wasm/opcodes.hpp"

namespace millrace::witness {
namespace {

constexpr std::uint32_t library_functions = 81;
/// The library's constants lie between these addresses.
constexpr std::uint64_t constants_begin = 88, constants_end = 1952;

struct KnownLibrary {
    std::string_view fingerprint;
    CurveId curve;
};

constexpr std::array<KnownLibrary, 2> known_libraries{{
    {"8b31cb6bbd70cfdac03c9831501fd8fcd3d8cb71e572baadc3c9e444496196bd", CurveId::bn254},
    {"a1236208684ee00d82033985e2189029f67518e98870da78adfae1b39b154914", CurveId::bls12_381},
}};

constexpr std::array<std::pair<FieldFunction, wasm::ShortForm>, 7> short_forms{{
    {FieldFunction::copy, wasm::ShortForm::copy},
    {FieldFunction::is_true, wasm::ShortForm::is_true},
    {FieldFunction::to_int, wasm::ShortForm::to_int},
    {FieldFunction::add, wasm::ShortForm::add},
    {FieldFunction::subtract, wasm::ShortForm::subtract},
    {FieldFunction::multiply, wasm::ShortForm::multiply},
    {FieldFunction::less, wasm::ShortForm::less},
}};

void append_number(std::vector<std::byte>& bytes, std::uint32_t number) {
    const auto spelt = std::as_bytes(std::span(&number, 1));
    bytes.insert(bytes.end(), spelt.begin(), spelt.end());
}

/// Appends a body as it is, but for its calls: they count from the library's start, since the imports vary.
void append_body(std::vector<std::byte>& bytes, wasm::ByteReader body, std::uint32_t imports) {
    namespace op = wasm::op;
    auto uncopied = body.rest();
    const auto copy_what_was_read = [&] {
        bytes.insert(bytes.end(), uncopied.begin(), uncopied.end() - body.rest().size());
    };
    for (std::uint64_t numbers = 2 * std::uint64_t{body.number()}; numbers > 0; --numbers) body.number();
    while (!body.at_end()) {
        const std::uint8_t opcode = body.byte();
        if (opcode == op::call) {
            copy_what_was_read();
            append_number(bytes, body.number() - imports);
            uncopied = body.rest();
        } else if (opcode >= op::i32_load && opcode <= op::i64_store32) {
            body.number();
            body.number();
        } else if ((opcode >= op::block && opcode <= op::if_) || opcode == op::br || opcode == op::br_if ||
                   (opcode >= op::local_get && opcode <= op::i64_const)) {
            body.constant64();
        }
    }
    copy_what_was_read();
}

std::string library_fingerprint(const wasm::Module& module) {
    std::vector<std::byte> bytes(constants_end - constants_begin);
    for (const wasm::DataSegment& segment : module.data) {
        const std::uint64_t end = std::min(constants_end, segment.address + segment.bytes.size());
        for (std::uint64_t at = std::max<std::uint64_t>(constants_begin, segment.address); at < end; ++at) {
            bytes[at - constants_begin] = segment.bytes[at - segment.address];
        }
    }
    for (const wasm::Function& function :
         std::span(module.functions).subspan(module.imports.size(), library_functions)) {
        append_number(bytes, function.signature.id());
        append_body(bytes, {function.body, module.file.name()}, module.imports.size());
        append_number(bytes, bytes.size());
    }
    sha256_ctx context;
    sha256_init(&context);
    sha256_update(&context, bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
    std::array<std::uint8_t, SHA256_DIGEST_SIZE> digest{};
    sha256_digest(&context, digest.size(), digest.data());
    return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

wasm::Shortcuts field_shortcuts(const wasm::Module& module) {
    if (module.functions.size() < module.imports.size() + library_functions) return {};
    std::string fingerprint;
    try {
        fingerprint = library_fingerprint(module);
    } catch (const Error&) {
        return {};  // It has instructions that the library has not. The translator will judge them.
    }
    const auto index_of = [&](FieldFunction function) -> std::uint32_t {
        return module.imports.size() + static_cast<std::uint32_t>(function);
    };
    wasm::Shortcuts shortcuts;
    for (const KnownLibrary& known : known_libraries) {
        if (known.fingerprint != fingerprint) continue;
        for (const auto& [function, native] : native_field_functions(known.curve))
            shortcuts.natives[index_of(function)] = native;
        shortcuts.copies = {index_of(FieldFunction::copy), index_of(FieldFunction::copy_many)};
        for (const auto& [function, form] : short_forms) shortcuts.short_forms[index_of(function)] = form;
    }
    return shortcuts;
}

}  // namespace millrace::witness
