#pragma once

#include "common/os/child_process.hpp"
#include "synth_worker/witness/witness_source.hpp"

namespace millrace::witness {

/// A program that is run as `PROGRAM INPUT OUTPUT`, as circom's C++ generator is. Both arguments name files in memory.
/// It has limits but no sandbox: it can do whatever this process's user can.
class WitnessProgram final : public Source {
public:
    /// `path` must be absolute. A program that does not have that checksum is never run.
    WitnessProgram(std::string path, std::optional<std::uint64_t> checksum, const KeyHeader& key, const Limits& limits);

    /// Throws unless the file is still the program. It is read again only if it has been touched since the last call.
    void check_program();
    /// Call `check_program` first.
    void calculate(const MappedFile& input, const Descriptor& output, OwnerLog& log) const override;
    [[nodiscard]] std::uint64_t memory_bytes() const override;

private:
    ExitStatus run(const Descriptor& input, const Descriptor& output, OwnerLog& log) const;

    std::string path_, name_;
    std::optional<std::uint64_t> checksum_;
    FileStamp stamp_;
    KeyHeader key_;
    Limits limits_;
};

}  // namespace millrace::witness
