#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace millrace::testing {

/// Runs one straight-line kernel from a PTX file, as one thread. It knows only the integer instructions that field
/// arithmetic compiles to, and throws on any other.
class PtxKernel {
public:
    PtxKernel(const std::string& module, const std::string& name);

    /// The kernel's only parameter points at `memory`. The instruction `deaf`, if given, reads its carry as zero.
    void run(std::span<std::byte> memory, std::optional<std::size_t> deaf = std::nullopt) const;

    /// The instructions that read the carry flag.
    [[nodiscard]] std::vector<std::size_t> carry_readers() const;

private:
    enum class Operation : std::uint8_t {
        load,
        store,
        move,
        pack,
        unpack,
        add,
        subtract,
        multiply,
        multiply_add_low,
        multiply_add_high,
        bitwise_and,
        bitwise_or,
        shift_left,
        shift_right,
        funnel_left,
        equal,
        unequal,
        select,
    };

    struct Instruction {
        Operation operation;
        /// Of the result, or of each element moved to or from memory.
        unsigned bits;
        bool reads_carry, writes_carry;
        /// Indices of registers, in the order written. Constants have registers too, and an address takes two.
        std::vector<std::size_t> operands;
    };

    void parse(const std::string& statement, const std::string& module);
    std::size_t register_for(const std::string& operand);

    std::vector<Instruction> code_;
    std::map<std::string, std::size_t> names_;
    std::vector<std::uint64_t> initial_registers_;
};

}  // namespace millrace::testing
