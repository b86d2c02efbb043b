#pragma once

#include <optional>

#include "synth_worker/witness/input_json.hpp"

namespace millrace::witness {

/// One instance of a circom module, with the host's side of its interface. It calculates one witness.
class ModuleRun {
public:
    virtual ~ModuleRun() = default;

    [[nodiscard]] const Scalar& prime() const { return prime_; }
    virtual std::uint32_t wires() = 0;

    /// Checks the signals against the circuit's, then sets them, which runs the circuit. A .sym, if given, is read only
    /// to name the signals that are missing.
    void calculate(const std::vector<InputSignal>& signals, const std::string& input_name, const MappedFile* symbols);
    void write_witness(const Descriptor& output);

protected:
    explicit ModuleRun(const std::string& name) : name_(name) {}

    /// FNV-1a, by which a module knows its signals.
    static std::uint64_t name_hash(std::string_view name);

    /// 0 if the circuit has no such input, and empty if the module cannot tell.
    virtual std::optional<std::uint32_t> input_size(std::string_view name) = 0;
    virtual std::uint32_t input_count() = 0;
    virtual void set_inputs(const std::vector<InputSignal>& signals) = 0;
    virtual Scalar read_wire(std::uint32_t wire) = 0;
    [[nodiscard]] virtual std::uint64_t memory_bytes() const = 0;

    /// Throws unless values of that many 32-bit words can be handled.
    void set_value_words(std::uint64_t words);

    const std::string& name_;
    std::string input_name_;
    std::uint32_t value_words_ = 0;
    Scalar prime_{};

private:
    void check_size(const InputSignal& signal);
    std::string name_missing(const std::vector<InputSignal>& given, const MappedFile& symbols);
};

}  // namespace millrace::witness
