#include "synth_worker/witness/circom05_run.hpp"

#include <cstring>

#include "common/algebra/curves.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/formats/integer_text.hpp"
#include "synth_worker/witness/host_limit.hpp"

namespace millrace::witness {
namespace {

/// Addresses in the header: of the first free byte, the number of inputs, the components, and the bitmap of inputs.
constexpr std::uint64_t free_pointer_at = 0, input_count_at = 16, components_at = 36, input_bitmap_at = 40;

/// An element is a short value, flags, and a long value.
constexpr std::uint32_t element_header_bytes = 8, is_long_flag = 0x8000'0000, is_montgomery_flag = 0x4000'0000;

enum class ModuleError : std::uint32_t {
    no_stack = 1,
    small_stack = 2,
    unset_signal = 5,
    set_twice = 6,
    constraint = 7,
    assertion = 9
};

}  // namespace

Circom05Run::Circom05Run(const wasm::Module& module, const Circom05Interface& interface, const wasm::MachineCode& code,
                         const Limits& limits, OwnerLog& log)
    : ModuleRun(module.file.name()),
      interface_(interface),
      log_(log),
      instance_(module, code, limits.memory_bytes, limits.time,
                [this](std::uint32_t import, wasm::ImportArguments arguments) {
                    on_import(interface_.imports.at(import), arguments);
                }) {
    if (used_bytes(module) > module.initial_memory_bytes)
        fail_on_this_host(Fault::job,
                          "{} needs {} of memory, but witness_memory is {}, and no such module can use more than 2 GiB",
                          name_, format_bytes(used_bytes(module)), format_bytes(limits.memory_bytes));
    set_value_words(static_cast<std::uint32_t>(instance_.call(interface.value_bytes) - element_header_bytes) / 4);
    prime_ = plain_value_at(instance_.call(interface.get_prime));
    if (prime_ < Scalar{2}) fail(Fault::input, "{} is damaged: its field has no prime", name_);
}

std::uint64_t Circom05Run::used_bytes(const wasm::Module& module) {
    constexpr std::uint64_t usual_stack_bytes = 16 * mebibyte;
    std::uint32_t first_free = 0;
    for (const wasm::DataSegment& segment : module.data) {
        if (segment.address == free_pointer_at && segment.bytes.size() >= sizeof(first_free))
            std::memcpy(&first_free, segment.bytes.data(), sizeof(first_free));
    }
    return first_free + usual_stack_bytes;
}

std::span<std::byte> Circom05Run::bytes_at(std::uint64_t address, std::uint64_t count) const {
    if (address + count > instance_.memory().size())
        fail(Fault::input, "{} is damaged: it points outside its memory", name_);
    return instance_.memory().subspan(address, count);
}

template <class T>
T Circom05Run::load(std::uint64_t address) const {
    T value{};
    std::memcpy(&value, bytes_at(address, sizeof(value)).data(), sizeof(value));
    return value;
}

Scalar Circom05Run::plain_value_at(std::uint64_t address) const {
    Scalar value{};
    std::memcpy(&value, bytes_at(address, 4 * value_words_).data(), 4 * value_words_);
    return value;
}

std::string Circom05Run::element_text(std::uint64_t address) const {
    const std::uint32_t flags = load(address + 4);
    if ((flags & is_long_flag) == 0) {
        const std::int64_t value = load<std::int32_t>(address);
        return value >= 0 ? std::to_string(value) : to_decimal(prime_ - Scalar{static_cast<Limb>(-value)});
    }
    const Scalar value = plain_value_at(address + element_header_bytes);
    if ((flags & is_montgomery_flag) == 0) return to_decimal(value);
    if (prime_ == Bn254::Fr::modulus()) return to_decimal(Bn254::Fr{value}.to_int());
    return prime_ == Bls12381::Fr::modulus() ? to_decimal(Bls12381::Fr{value}.to_int())
                                             : "(in Montgomery form) " + to_decimal(value);
}

std::string Circom05Run::text_at(std::uint64_t address) const {
    constexpr std::size_t max_bytes = 256;
    std::string text;
    while (address != 0 && text.size() < max_bytes && load<char>(address + text.size()) != '\0')
        text += load<char>(address + text.size());
    return printable(text);
}

void Circom05Run::on_import(Circom05Interface::Import import, const wasm::ImportArguments& arguments) {
    if (import == Circom05Interface::Import::error) on_error(arguments);
    if (import == Circom05Interface::Import::log) log_.write(element_text(arguments[0]) + "\n");
}

/// The module's checks are on, so that a failed constraint is named. snarkjs runs without them, so circuits in use may
/// read a signal early or set it twice, and the module goes on past those reports.
void Circom05Run::on_error(const wasm::ImportArguments& arguments) {
    const auto error = static_cast<ModuleError>(arguments[0]);
    has_read_early_ |= error == ModuleError::unset_signal || error == ModuleError::set_twice;
    if (error == ModuleError::no_stack || error == ModuleError::small_stack)
        fail_on_this_host(Fault::job, "{} ran out of memory. It gets witness_memory, and at most 2 GiB", name_);
    if (error == ModuleError::constraint || error == ModuleError::assertion) {
        if (has_read_early_) return;
        protocol::refuse(Fault::job, protocol::Reason::failed_assert, "{} fails an assert of {} at {}", input_name_,
                         name_, text_at(arguments[error == ModuleError::constraint ? 5 : 4]));
    }
    if (error != ModuleError::unset_signal && error != ModuleError::set_twice)
        fail(Fault::job, "{} stopped with the error '{}'", name_, text_at(arguments[1]));
}

/// The main component's record points to a hash table of its names, and to their entries: a first signal, a list of
/// sizes that begins with the total, and a type.
std::optional<std::uint32_t> Circom05Run::input_size(std::string_view name) {
    constexpr std::uint64_t slots = 256, slot_bytes = 12, entry_bytes = 12, signal_type = 1;
    const std::uint64_t main = load(components_at), table = load(main), hash = name_hash(name);
    for (std::uint64_t slot = table; slot < table + slots * slot_bytes; slot += slot_bytes) {
        if (load<std::uint64_t>(slot) != hash) continue;
        const std::uint64_t entry = load(main + 4) + load(slot + 8) * entry_bytes, first = load(entry);
        if (load(entry + 8) != signal_type || (load(load(input_bitmap_at) + first / 32 * 4) >> first % 32 & 1) == 0)
            return 0;
        return load(load(entry + 4));
    }
    return 0;
}

std::uint32_t Circom05Run::input_count() { return load(input_count_at); }

void Circom05Run::set_inputs(const std::vector<InputSignal>& signals) {
    instance_.call(interface_.init, 1);
    const std::uint32_t scratch = load(free_pointer_at), element = scratch + 8,
                        end = element + element_header_bytes + 4 * value_words_;
    std::memcpy(bytes_at(free_pointer_at, sizeof(end)).data(), &end, sizeof(end));
    for (const auto& [name, values] : signals) {
        if (values.empty()) continue;
        const std::uint64_t hash = name_hash(name);
        instance_.call(interface_.find_signal, scratch, 0, hash >> 32, hash & UINT32_MAX);
        std::uint32_t signal = load(scratch);
        for (const Scalar& value : values) {
            const std::uint64_t header =
                value < Scalar{is_long_flag} ? value.limb[0] : std::uint64_t{is_long_flag} << 32;
            std::memcpy(bytes_at(element, sizeof(header)).data(), &header, sizeof(header));
            std::memcpy(bytes_at(element + sizeof(header), 4 * value_words_).data(), &value, 4 * value_words_);
            instance_.call(interface_.set_signal, 0, 0, signal++, element);
        }
    }
}

Scalar Circom05Run::read_wire(std::uint32_t wire) {
    if (!wires_address_) wires_address_ = instance_.call(interface_.get_wires);
    return plain_value_at(*wires_address_ + std::uint64_t{wire} * 4 * value_words_);
}

}  // namespace millrace::witness
