#include "synth_worker/witness/module_run.hpp"

#include <cstring>
#include <set>

#include <fmt/format.h>
#include "common/base/error.hpp"
#include "common/base/units.hpp"
#include "common/formats/snarkjs/symbols.hpp"

namespace millrace::witness {

std::uint64_t ModuleRun::name_hash(std::string_view name) {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const char letter : name) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
    return hash;
}

void ModuleRun::set_value_words(std::uint64_t words) {
    if (4 * words > sizeof(Scalar))
        fail(Fault::input, "{} is for a field of {} bits, and the most is 256", name_, 32 * words);
    value_words_ = words;
}

void ModuleRun::check_size(const InputSignal& signal) {
    const auto& [name, values] = signal;
    const std::optional<std::uint32_t> size = input_size(name);
    if (!size || values.size() == *size) return;
    if (*size > 0) {
        fail(Fault::input, "{} gives {} value{} for the signal {}, but {} expects {}", input_name_, values.size(),
             values.size() == 1 ? "" : "s", quoted_signal(name), name_, *size);
    }
    std::string advice;
    if (name.find('.') != std::string::npos) {
        advice =
            ". A bus that is written with objects must follow its declaration throughout, with an object for each bus "
            "in it";
    } else if (const std::string array = name.substr(0, name.find('[')); array != name && input_size(array) > 0U) {
        advice = fmt::format(". Give the whole array under one name, as in {}: [1, 2]", quoted_signal(array));
    }
    fail(Fault::input, "{} gives {}, but {} has no such input signal{}", input_name_, quoted_signal(name), name_,
         advice);
}

/// A .sym does not say which signals are inputs, so the module is asked about each of the main template's.
std::string ModuleRun::name_missing(const std::vector<InputSignal>& given, const MappedFile& symbols) {
    constexpr std::size_t most_named = 10;
    std::set<std::string, std::less<>> covered;
    for (const InputSignal& signal : given) covered.insert(signal.name);
    std::vector<std::string> missing;
    std::string root;
    bool is_input = false;
    for_each_symbol(symbols, [&](std::optional<std::uint64_t>, std::string_view name) {
        name.remove_prefix(name.find('.') + 1);
        if (const std::string_view first = name.substr(0, name.find_first_of(".[")); first != root)
            is_input = input_size(root = first) > 0U;
        if (!is_input) return;
        for (std::size_t end = 0; (end = name.find_first_of(".[", end + 1)) != std::string_view::npos;) {
            if (covered.contains(name.substr(0, end))) return;
        }
        while (name.ends_with(']')) name = name.substr(0, std::min(name.rfind('['), name.size() - 1));
        if (covered.emplace(name).second) missing.push_back(quoted_signal(name));
    });
    if (missing.empty())
        return fmt::format("{} names none that is missing. Is it from the same circuit?", symbols.name());
    const std::size_t named = std::min(missing.size(), most_named);
    return fmt::format("It lacks {}{}", fmt::join(std::span(missing).first(named), ", "),
                       named < missing.size() ? fmt::format(" and {} more", missing.size() - named) : "");
}

// Sizes are asked before any value is set: for an unknown name a module reads one from scratch memory, which is zero
// until then.
void ModuleRun::calculate(const std::vector<InputSignal>& signals, const std::string& input_name,
                          const MappedFile* symbols) {
    input_name_ = input_name;
    std::uint64_t given = 0;
    for (const InputSignal& signal : signals) {
        given += signal.values.size();
        check_size(signal);
    }
    const std::uint64_t wanted = input_count();
    if (given > wanted) fail(Fault::input, "{} gives {} values, but {} expects {}", input_name_, given, name_, wanted);
    if (given < wanted) {
        fail(Fault::input, "a signal is missing from {}: it gives {} of {} values. {}", input_name_, given, wanted,
             symbols != nullptr
                 ? name_missing(signals, *symbols)
                 : fmt::format("{} holds no names, but `millrace witness --sym` finds them in circom's .sym", name_));
    }
    set_inputs(signals);
}

void ModuleRun::write_witness(const Descriptor& output) {
    const std::uint32_t count = wires(), value_bytes = 4 * value_words_;
    // Each wire is a signal, which takes more than its value's bytes in the module.
    if (std::uint64_t{count} * value_bytes > memory_bytes()) {
        fail(Fault::input, "{} is damaged: it claims {} wires, more than its memory holds", name_, count);
    }
    std::vector<std::byte> buffer(64 * kibibyte);
    std::size_t used = 0;
    const auto flush = [&] {
        if (!write_fully(output.get(), std::span(buffer).first(used)))
            fail_with_errno(Fault::system, "write", "the witness");
        used = 0;
    };
    const auto append = [&](const auto& value, std::size_t bytes) {
        if (used + bytes > buffer.size()) flush();
        std::memcpy(&buffer[used], &value, bytes);
        used += bytes;
    };
    constexpr std::uint32_t version = 2, sections = 2, header_section = 1, value_section = 2;
    append("wtns", 4);
    for (const std::uint32_t word : {version, sections, header_section}) append(word, 4);
    append(std::uint64_t{8} + value_bytes, 8);
    append(value_bytes, 4);
    append(prime_, value_bytes);
    for (const std::uint32_t word : {count, value_section}) append(word, 4);
    append(std::uint64_t{count} * value_bytes, 8);
    for (std::uint32_t wire = 0; wire < count; ++wire) append(read_wire(wire), value_bytes);
    flush();
}

}  // namespace millrace::witness
