#pragma once

#include "synth_worker/witness/circom_interface.hpp"
#include "synth_worker/witness/input_json.hpp"
#include "synth_worker/witness/wasm/instance.hpp"

namespace millrace::witness {

/// One instance of a circom module, with the host's side of its interface. It calculates one witness.
class CircomRun {
public:
    CircomRun(const wasm::Module& module, const CircomInterface& interface, const wasm::MachineCode& code,
              const Limits& limits, OwnerLog& log);

    [[nodiscard]] const Scalar& prime() const { return prime_; }
    std::uint32_t wires() { return instance_.call(interface_.wire_count); }

    /// Checks the signals against the circuit's, then sets them, which runs the circuit.
    void set_inputs(const std::vector<InputSignal>& signals, const std::string& input_name);
    void write_witness(const Descriptor& output);

private:
    using SignalSizes = std::map<std::uint64_t, std::uint32_t>;

    void on_import(CircomInterface::Import import, std::uint32_t argument);
    [[noreturn]] void on_exception(std::uint32_t code);
    std::string read_message();
    void add_to_trace(std::string message);
    Scalar read_value();
    std::optional<SignalSizes> read_early_signal_table();
    void check_inputs(const std::vector<InputSignal>& signals);

    const std::string& name_;
    const CircomInterface& interface_;
    const Limits& limits_;
    OwnerLog& log_;
    std::uint32_t value_words_ = 0;
    Scalar prime_{};
    /// The address of the buffer that values pass through, known once the prime has been seen there.
    std::optional<std::uint32_t> shared_address_;
    std::string input_name_, current_signal_;
    /// Where an assert failed, innermost template first.
    std::string trace_;
    wasm::Instance instance_;
};

}  // namespace millrace::witness
