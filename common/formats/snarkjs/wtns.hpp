#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "common/algebra/bigint.hpp"
#include "common/base/unaligned_span.hpp"
#include "common/formats/key_header.hpp"
#include "common/os/output_file.hpp"

namespace millrace {

/// The values of a .wtns, borrowed from its mapping. They may be past the modulus.
struct Witness {
    CurveId curve = CurveId::bn254;
    UnalignedSpan<Scalar> values;
};

/// Checks the structure, and that wire 0 is 1, touching a page or two. Faults are `Fault::input`.
Witness read_witness(const MappedFile& file);

/// Also checks the curve and the count against a key, which messages call `key_name`.
Witness read_witness(const MappedFile& file, const KeyHeader& key, std::string_view key_name);

/// Throws the `Fault::input` for a value past the modulus. It names the wire, and never the value.
[[noreturn]] void fail_as_unreduced(const MappedFile& file, std::uint64_t wire, CurveId curve);

void write_witness(const Appender& file, CurveId curve, std::span<const Scalar> values);

/// For writing a witness that is never in memory all at once. `generate` passes `count` values to the sink.
using WitnessSink = std::function<void(std::span<const Scalar>)>;
void write_witness(const Appender& file, CurveId curve, std::uint64_t count,
                   const std::function<void(const WitnessSink&)>& generate);

}  // namespace millrace
