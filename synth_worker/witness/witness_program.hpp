#pragma once

#include "synth_worker/witness/witness_source.hpp"

namespace millrace::witness {

/// A program that is run as `PROGRAM INPUT OUTPUT`, as circom's C++ generator is. Both arguments name files in memory.
/// It has limits but no sandbox: it can do whatever this process's user can.
class WitnessProgram final : public Source {
public:
    /// `path` must be absolute, and lead to the executable `file`; otherwise it is a `Fault::input`.
    WitnessProgram(std::string path, const Descriptor& file, const KeyHeader& key, const Limits& limits);

    void calculate(const MappedFile& input, const Descriptor& output, OwnerLog& log) const override;
    [[nodiscard]] std::uint64_t memory_bytes() const override;

private:
    void check_program() const;
    void run(const Descriptor& input, const Descriptor& output, OwnerLog& log) const;

    std::string path_, name_;
    FileStamp stamp_;
    KeyHeader key_;
    Limits limits_;
};

}  // namespace millrace::witness
