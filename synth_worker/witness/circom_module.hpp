#pragma once

#include <memory>
#include <variant>
#include "synth_worker/witness/circom_interface.hpp"
#include "synth_worker/witness/module_run.hpp"
#include "synth_worker/witness/wasm/machine_code.hpp"
#include "synth_worker/witness/witness_source.hpp"

namespace millrace::witness {

/// circom's .wasm, translated to machine code. It runs in the calling process, which should be under a `Confinement`.
class CircomModule final : public Source {
public:
    /// Translates the module. Anything but a valid circom module is a `Fault::input`.
    CircomModule(MappedFile file, const Limits& limits);

    /// Throws a `Fault::input` that names both files if the module's field or wires are not the key's.
    void check_fits(const KeyHeader& key, std::string_view key_name) const;

    void calculate(const MappedFile& input, const Descriptor& output, OwnerLog& log) const override {
        calculate(input, output, log, nullptr);
    }
    /// With circom's .sym, a missing signal is named.
    void calculate(const MappedFile& input, const Descriptor& output, OwnerLog& log, const MappedFile* symbols) const;
    [[nodiscard]] std::uint64_t memory_bytes() const override;
    [[nodiscard]] const MappedFile& file() const { return module_.file; }

private:
    [[nodiscard]] std::unique_ptr<ModuleRun> start_run(OwnerLog& log) const;

    Limits limits_;
    wasm::Module module_;
    std::variant<CircomInterface, Circom05Interface> interface_;
    wasm::MachineCode code_;
};

}  // namespace millrace::witness
