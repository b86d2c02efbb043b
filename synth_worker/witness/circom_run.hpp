#pragma once

#include "synth_worker/witness/circom_interface.hpp"
#include "synth_worker/witness/module_run.hpp"
#include "synth_worker/witness/wasm/instance.hpp"

namespace millrace::witness {

/// A module from circom 2.
class CircomRun final : public ModuleRun {
public:
    CircomRun(const wasm::Module& module, const CircomInterface& interface, const wasm::MachineCode& code,
              const Limits& limits, OwnerLog& log);

    std::uint32_t wires() override { return instance_.call(interface_.wire_count); }

private:
    using SignalSizes = std::map<std::uint64_t, std::uint32_t>;

    std::optional<std::uint32_t> input_size(std::string_view name) override;
    std::uint32_t input_count() override;
    void set_inputs(const std::vector<InputSignal>& signals) override;
    Scalar read_wire(std::uint32_t wire) override;
    [[nodiscard]] std::uint64_t memory_bytes() const override { return instance_.memory().size(); }

    void on_import(CircomInterface::Import import, std::uint32_t argument);
    [[noreturn]] void on_exception(std::uint32_t code);
    std::string read_message();
    void add_to_trace(std::string message);
    Scalar read_value();
    std::optional<SignalSizes> read_early_signal_table();
    void check_has_run();

    const CircomInterface& interface_;
    const Limits& limits_;
    OwnerLog& log_;
    std::optional<SignalSizes> early_sizes_;
    /// The address of the buffer that values pass through, known once the prime has been seen there.
    std::optional<std::uint32_t> shared_address_;
    std::string current_signal_;
    /// Where an assert failed, innermost template first.
    std::string trace_;
    wasm::Instance instance_;
};

}  // namespace millrace::witness
