#pragma once

#include "synth_worker/witness/circom_interface.hpp"
#include "synth_worker/witness/module_run.hpp"
#include "synth_worker/witness/wasm/instance.hpp"

namespace millrace::witness {

/// A module from circom 0.5. Values pass through its memory, which begins with a header that describes the circuit.
class Circom05Run final : public ModuleRun {
public:
    Circom05Run(const wasm::Module& module, const Circom05Interface& interface, const wasm::MachineCode& code,
                const Limits& limits, OwnerLog& log);

    std::uint32_t wires() override { return instance_.call(interface_.wire_count); }

    /// What a run touches of the far larger memory that it is given.
    static std::uint64_t used_bytes(const wasm::Module& module);

private:
    std::optional<std::uint32_t> input_size(std::string_view name) override;
    std::uint32_t input_count() override;
    void set_inputs(const std::vector<InputSignal>& signals) override;
    Scalar read_wire(std::uint32_t wire) override;
    [[nodiscard]] std::uint64_t memory_bytes() const override { return instance_.memory().size(); }

    void on_import(Circom05Interface::Import import, const wasm::ImportArguments& arguments);
    void on_error(const wasm::ImportArguments& arguments);
    /// Throws if they are not all in the module's memory.
    [[nodiscard]] std::span<std::byte> bytes_at(std::uint64_t address, std::uint64_t count) const;
    template <class T = std::uint32_t>
    [[nodiscard]] T load(std::uint64_t address) const;
    [[nodiscard]] Scalar plain_value_at(std::uint64_t address) const;
    [[nodiscard]] std::string element_text(std::uint64_t address) const;
    [[nodiscard]] std::string text_at(std::uint64_t address) const;

    const Circom05Interface& interface_;
    OwnerLog& log_;
    std::optional<std::uint32_t> wires_address_;
    /// Once a signal has been read before it was set, the module's own checks of constraints mean nothing.
    bool has_read_early_ = false;
    wasm::Instance instance_;
};

}  // namespace millrace::witness
