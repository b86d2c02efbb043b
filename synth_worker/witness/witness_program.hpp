#pragma once

#include "common/os/child_process.hpp"
#include "synth_worker/witness/program_files.hpp"
#include "synth_worker/witness/witness_source.hpp"

namespace millrace::witness {

/// A program that is run as `PROGRAM INPUT OUTPUT`, as circom's C++ generator is. Both arguments name files in memory.
/// It has limits but no sandbox: it can do whatever this process's user can.
class WitnessProgram final : public Source {
public:
    WitnessProgram(ProgramFiles files, const KeyHeader& key, const Limits& limits)
        : files_(std::move(files)), name_(files_.program().name()), key_(key), limits_(limits) {}

    /// Call it before each calculation.
    void look_at_original() { files_.look_at_original(); }
    void calculate(const MappedFile& input, const Descriptor& output, OwnerLog& log) const override;
    [[nodiscard]] std::uint64_t memory_bytes() const override;

private:
    ExitStatus run(const Descriptor& input, const Descriptor& output, OwnerLog& log) const;

    ProgramFiles files_;
    std::string name_;
    KeyHeader key_;
    Limits limits_;
};

}  // namespace millrace::witness
