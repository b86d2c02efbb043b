#include "synth_worker/witness/wasm/module.hpp"

#include <algorithm>

#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/formats/file_kind.hpp"
#include "synth_worker/witness/wasm/opcodes.hpp"

namespace millrace::wasm {
namespace {

enum class Section : std::uint8_t {
    custom,
    type,
    import,
    function,
    table,
    memory,
    global,
    exported,
    start,
    element,
    code,
    data,
    data_count
};

// Each bounds what a small file can make us allocate, and is at least what browsers allow.
constexpr std::uint32_t max_entries = 1'000'000;
constexpr std::uint64_t max_body_bytes = 32 * mebibyte;
/// One short of 4 GiB, so that no run of valid addresses wraps around.
constexpr std::uint32_t max_memory_pages = 65535;

Signature read_signature(ByteReader& reader) {
    if (reader.byte() != 0x60) reader.foreign("a type that is not a function's");
    Signature signature;
    const std::uint32_t count = reader.number();
    if (count > max_parameters) reader.foreign(fmt::format("a function with {} parameters", count));
    signature.parameter_count = count;
    for (std::uint32_t i = 0; i < count; ++i) signature.parameters.at(i) = value_type(reader.byte(), reader);
    const std::uint32_t results = reader.number();
    if (results > 1) reader.foreign("a function with several results");
    if (results == 1) signature.result = value_type(reader.byte(), reader);
    return signature;
}

struct Limits {
    std::uint32_t initial, most;
};

Limits read_limits(ByteReader& reader) {
    const std::uint8_t has_most = reader.byte();
    if (has_most > 1) reader.foreign("a shared or 64-bit memory");
    const std::uint32_t initial = reader.number();
    return {initial, has_most != 0 ? reader.number() : UINT32_MAX};
}

/// Such a module never grows its memory, and takes all that it finds for its stack. So it gets what snarkjs gives it,
/// if the limit in `max_memory_bytes` allows: untouched pages cost nothing.
void import_memory(ByteReader& reader, Module& module) {
    constexpr std::uint64_t snarkjs_pages = 32767;
    const Limits pages = read_limits(reader);
    const std::uint64_t given =
        std::min({snarkjs_pages, module.max_memory_bytes / memory_page_bytes, std::uint64_t{pages.most}});
    if (pages.initial > max_memory_pages) reader.invalid("its memory is too large");
    module.initial_memory_bytes = module.max_memory_bytes =
        std::max<std::uint64_t>(pages.initial, given) * memory_page_bytes;
    module.imports_memory = true;
}

void read_import(ByteReader& reader, Module& module) {
    std::string name(reader.text());
    name.append(".").append(reader.text());
    const std::uint8_t kind = reader.byte();
    if (kind == 2 && name == "env.memory" && !module.imports_memory) return import_memory(reader, module);
    const bool is_function = kind == 0;
    const Signature signature = is_function ? module.signatures[reader.index(module.signatures.size())] : Signature{};
    if (!is_function || signature.result != Type::none) reader.foreign("the import " + printable(name.substr(0, 80)));
    module.imports.push_back(std::move(name));
    module.functions.push_back({signature, {}});
}

/// Where an element or data segment goes.
std::uint32_t read_place(ByteReader& reader) {
    if (reader.number() != 0 || reader.byte() != op::i32_const) reader.foreign("a segment without a fixed place");
    const std::uint32_t place = reader.constant32();
    if (reader.byte() != op::end) reader.foreign("a segment without a fixed place");
    return place;
}

void read_entry(Section section, std::uint32_t position, ByteReader& reader, Module& module) {
    switch (section) {
        case Section::type:
            return module.signatures.push_back(read_signature(reader));
        case Section::import:
            return read_import(reader, module);
        case Section::function:
            return module.functions.push_back({module.signatures[reader.index(module.signatures.size())], {}});
        case Section::table: {
            if (position > 0 || reader.byte() != 0x70) reader.foreign("a table that is not its one table of functions");
            const Limits size = read_limits(reader);
            if (size.initial > max_entries) reader.foreign(fmt::format("a table of {} functions", size.initial));
            return module.table.resize(size.initial);
        }
        case Section::memory: {
            if (position > 0 || module.imports_memory) reader.foreign("several memories");
            const Limits pages = read_limits(reader);
            module.initial_memory_bytes = pages.initial * memory_page_bytes;
            module.max_memory_bytes = std::min(pages.most, max_memory_pages) * memory_page_bytes;
            if (module.initial_memory_bytes > module.max_memory_bytes) reader.invalid("its memory is too large");
            return;
        }
        case Section::exported: {
            const std::string name(reader.text());
            if (reader.byte() == 0) {
                module.exports[name] = reader.index(module.functions.size());
            } else {
                reader.number();
            }
            return;
        }
        case Section::element:
            for (std::uint64_t at = read_place(reader), end = at + reader.number(); at < end; ++at) {
                if (at >= module.table.size()) reader.invalid("an element lies outside its table");
                module.table[at] = reader.index(module.functions.size());
            }
            return;
        case Section::code: {
            const std::size_t index = module.imports.size() + position;
            if (index >= module.functions.size()) reader.invalid("it has more bodies than functions");
            module.functions[index].body = reader.part().rest();
            if (module.functions[index].body.size() <= max_body_bytes) return;
            reader.foreign("a function of over " + format_bytes(max_body_bytes));
        }
        case Section::data: {
            const std::uint32_t address = read_place(reader);
            const auto bytes = reader.part().rest();
            if (address + bytes.size() > module.initial_memory_bytes)
                reader.invalid(module.imports_memory ? "data lies outside the memory that witness_memory allows"
                                                     : "data lies outside its memory");
            return module.data.push_back({address, bytes});
        }
        default:
            reader.foreign("globals, a start function or an unknown section");
    }
}

}  // namespace

std::uint32_t Signature::id() const {
    std::uint32_t id = 4 + static_cast<std::uint32_t>(result);
    // The fingerprints of circom's field library cover these numbers, so they must not depend on `max_parameters`.
    for (const Type type : std::span(parameters).first(std::max<std::size_t>(5, parameter_count)))
        id = id * 4 + static_cast<std::uint32_t>(type);
    return id;
}

Type value_type(std::uint8_t code, const ByteReader& reader) {
    if (code != 0x7f && code != 0x7e) reader.foreign("values that are not integers");
    return code == 0x7f ? Type::i32 : Type::i64;
}

Module::Module(MappedFile source, std::uint64_t memory_bytes)
    : file(std::move(source)), max_memory_bytes(memory_bytes) {
    if (kind_of(file) != FileKind::wasm) fail_as_wrong_kind(file, FileKind::wasm);
    ByteReader reader(file.bytes(), file.name());
    reader.take(4);
    for (const std::uint8_t expected : {1, 0, 0, 0}) {
        if (reader.byte() != expected) reader.invalid("its format's version is not 1");
    }

    Section previous = Section::custom;
    while (!reader.at_end()) {
        const auto section = static_cast<Section>(reader.byte());
        ByteReader entries = reader.part();
        if (section == Section::custom || section == Section::data_count) continue;
        if (section <= previous) reader.invalid("its sections are out of order");
        previous = section;
        const std::uint32_t count = entries.number();
        if (count > max_entries) reader.foreign(fmt::format("a section of {} entries", count));
        for (std::uint32_t position = 0; position < count; ++position) read_entry(section, position, entries, *this);
        if (!entries.at_end()) reader.invalid("a section is longer than its content");
    }
    if (functions.size() > imports.size() && functions.back().body.empty()) reader.invalid("it is truncated");
    if (initial_memory_bytes == 0) reader.foreign("no memory");
}

}  // namespace millrace::wasm
