#include "synth_worker/witness/circom_run.hpp"

#include <algorithm>
#include <cstring>

#include "common/formats/integer_text.hpp"
#include "synth_worker/witness/host_limit.hpp"

namespace millrace::witness {
namespace {

using Import = CircomInterface::Import;

constexpr std::size_t max_message_bytes = 256, max_trace_bytes = 2048;

}  // namespace

CircomRun::CircomRun(const wasm::Module& module, const CircomInterface& interface, const wasm::MachineCode& code,
                     const Limits& limits, OwnerLog& log)
    : ModuleRun(module.file.name()),
      interface_(interface),
      limits_(limits),
      log_(log),
      instance_(module, code, limits.memory_bytes, limits.time,
                [this](std::uint32_t import, wasm::ImportArguments arguments) {
                    on_import(interface_.imports.at(import), arguments[0]);
                }) {
    const std::uint64_t words = instance_.call(interface.value_words);
    set_value_words(words);
    instance_.call(interface.get_prime);
    prime_ = read_value();
    if (prime_ < Scalar{2}) fail(Fault::input, "{} is damaged: its field has no prime", name_);
    if (!interface.shared_address) return;
    const std::uint64_t address = instance_.call(*interface.shared_address);
    const auto memory = instance_.memory();
    if (address + 4 * words <= memory.size() && std::memcmp(&memory[address], &prime_, 4 * words) == 0)
        shared_address_ = address;
    if (!interface.input_size) early_sizes_ = read_early_signal_table();
}

Scalar CircomRun::read_value() {
    Scalar value{};
    if (shared_address_) {
        std::memcpy(&value, &instance_.memory()[*shared_address_], 4 * value_words_);
        return value;
    }
    for (std::uint32_t word = 0; word < value_words_; ++word) {
        value.limb[word / 2] |= instance_.call(interface_.read_word, word) << 32 * (word % 2);
    }
    return value;
}

std::string CircomRun::read_message() {
    std::string message;
    while (interface_.message_character && message.size() < max_message_bytes) {
        const auto character = static_cast<char>(instance_.call(*interface_.message_character));
        if (character == '\0') break;
        message += character;
    }
    return message;
}

// The module says "Error in template T_1 line: 3".
void CircomRun::add_to_trace(std::string message) {
    if (message.empty() || trace_.size() > max_trace_bytes) return;
    if (constexpr std::string_view start = "Error in "; message.starts_with(start)) message.erase(0, start.size());
    constexpr std::string_view line = " line: ";
    if (const std::size_t at = message.rfind(line); at != std::string::npos)
        message.replace(at, line.size(), ", line ");
    trace_.append(trace_.empty() ? " in " : ", called from ").append(printable(message));
}

void CircomRun::on_import(Import import, std::uint32_t argument) {
    if (import == Import::exception) on_exception(argument);
    if (import == Import::debug) return;
    if (import == Import::print_error) return add_to_trace(read_message());
    const std::string item = import == Import::show_value ? to_decimal(read_value()) : read_message();
    if (item != "\n" && log_.in_a_line()) log_.write(" ");
    log_.write(item);
    // An early log() takes one value, and ends no line.
    if (!interface_.has(Import::write_message)) log_.write("\n");
}

void CircomRun::on_exception(std::uint32_t code) {
    switch (code) {
        case 1:
            fail(Fault::input, "{} gives {}, but {} has no such input signal", input_name_, current_signal_, name_);
        case 2:
        case 3:
        case 6:
            fail(Fault::input, "{} has too many values for the signal {}", input_name_, current_signal_);
        case 4:
            if (!interface_.has(Import::print_error)) add_to_trace(read_message());
            protocol::refuse(Fault::job, protocol::Reason::failed_assert, "{} fails an assert of {}{}", input_name_,
                             name_, trace_);
        case 5:
            fail_on_this_host(Fault::job,
                              "{} ran out of memory. witness_memory is {}, and no module can use more than 4 GiB",
                              name_, format_bytes(limits_.memory_bytes));
        case 7:
            protocol::refuse(Fault::job, protocol::Reason::failed_assert,
                             "{} makes {} use an index that is out of range{}", input_name_, name_, trace_);
        default:
            protocol::refuse(Fault::job, protocol::Reason::failed_assert, "{} stopped with the unknown error {}{}",
                             name_, code, trace_);
    }
}

// An early module lets a signal's surplus values run into the next signal. Its table of inputs follows the shared
// buffer, and holds each name's hash and first position: the gaps between positions are the sizes.
std::optional<CircomRun::SignalSizes> CircomRun::read_early_signal_table() {
    constexpr std::size_t entries = 256, entry_bytes = 12;
    if (!shared_address_) return std::nullopt;
    const std::uint32_t total = input_count();
    const std::uint64_t table = std::uint64_t{*shared_address_} + 4 * value_words_ + 8;
    const auto memory = instance_.memory();
    if (table + entries * entry_bytes > memory.size()) return std::nullopt;

    std::map<std::uint64_t, std::uint64_t> hash_by_position;
    for (std::size_t entry = 0; entry < entries; ++entry) {
        std::uint64_t hash = 0, position = 0;
        std::memcpy(&hash, &memory[table + entry * entry_bytes], 8);
        std::memcpy(&position, &memory[table + entry * entry_bytes + 8], 4);
        if (hash != 0 && !hash_by_position.emplace(position, hash).second) return std::nullopt;
    }
    if (hash_by_position.empty()) return std::nullopt;
    SignalSizes sizes;
    std::uint64_t end = hash_by_position.begin()->first + total;
    for (auto signal = hash_by_position.rbegin(); signal != hash_by_position.rend(); ++signal) {
        if (signal->first >= end) return std::nullopt;
        sizes[signal->second] = end - signal->first;
        end = signal->first;
    }
    return sizes;
}

std::optional<std::uint32_t> CircomRun::input_size(std::string_view name) {
    const std::uint64_t hash = name_hash(name);
    if (interface_.input_size)
        return std::max(
            static_cast<std::int32_t>(instance_.call(*interface_.input_size, hash >> 32, hash & UINT32_MAX)), 0);
    if (!early_sizes_) return std::nullopt;
    const auto found = early_sizes_->find(hash);
    return found != early_sizes_->end() ? found->second : 0;
}

std::uint32_t CircomRun::input_count() {
    return interface_.input_count ? instance_.call(*interface_.input_count) : interface_.inputs_by_init;
}

Scalar CircomRun::read_wire(std::uint32_t wire) {
    instance_.call(interface_.get_wire, wire);
    return read_value();
}

/// Before 2.1.4, only setting the last input runs the circuit. Without one, every signal stays zero.
void CircomRun::check_has_run() {
    if (interface_.minor_version && interface_.patch_version &&
        std::pair(instance_.call(*interface_.minor_version), instance_.call(*interface_.patch_version)) >=
            std::pair<std::uint64_t, std::uint64_t>(1, 4))
        return;
    const std::uint32_t count = std::min<std::uint64_t>(wires(), memory_bytes());
    for (std::uint32_t wire = 1; wire < count; ++wire) {
        if (!read_wire(wire).is_zero()) return;
    }
    if (count <= 1) return;
    fail(Fault::input,
         "{} never runs its circuit, which has no inputs: that is a fault of circom before 2.1.4. Compile it with a "
         "later one",
         name_);
}

void CircomRun::set_inputs(const std::vector<InputSignal>& signals) {
    instance_.call(interface_.init, 0);
    if (input_count() == 0) check_has_run();
    for (const auto& [name, values] : signals) {
        current_signal_ = quoted_signal(name);
        const std::uint64_t hash = name_hash(name);
        for (std::size_t position = 0; position < values.size(); ++position) {
            for (std::uint32_t word = 0; word < value_words_; ++word) {
                instance_.call(interface_.write_word, word, values[position].bits(32 * word, 32));
            }
            instance_.call(interface_.set_input, hash >> 32, hash & UINT32_MAX, position);
        }
    }
}

}  // namespace millrace::witness
