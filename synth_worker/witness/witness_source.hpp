#pragma once

#include <chrono>

#include "common/base/units.hpp"
#include "common/formats/key_header.hpp"
#include "synth_worker/witness/owner_log.hpp"

namespace millrace::witness {

/// The limits on calculating one witness.
struct Limits {
    std::uint64_t memory_bytes;
    std::chrono::milliseconds time;
};

/// What turns an input.json into a witness. Nothing of one calculation is left for the next.
class Source {
public:
    virtual ~Source() = default;

    /// Writes a .wtns into the empty file `output`. A malformed input is a `Fault::input`; a failed assert, a trap or a
    /// limit is a `Fault::job`. `log` is worth reading after either.
    virtual void calculate(const MappedFile& input, const Descriptor& output, OwnerLog& log) const = 0;

    /// The approximate memory for one calculation, beside the .wtns.
    [[nodiscard]] virtual std::uint64_t memory_bytes() const = 0;
};

}  // namespace millrace::witness
