#include "cli/bench/circuits.hpp"

#include <charconv>

#include "cli/bench/circuit_builder.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/formats/primes.hpp"
#include "common/formats/snarkjs/wtns.hpp"
#include "common/os/host_memory.hpp"

namespace millrace {
namespace {

std::uint64_t parse_rows(const std::string& size) {
    const bool is_power = size.starts_with("2^");
    const char* end = size.data() + size.size();
    std::uint64_t rows = 0;
    if (std::from_chars(size.data() + (is_power ? 2 : 0), end, rows).ptr != end) rows = 0;
    if (is_power) rows = rows < 64 ? std::uint64_t{1} << rows : 0;
    if (rows < CircuitSpec::min_rows || rows > CircuitSpec::max_rows) {
        fail(Fault::input, "--size takes a count of rows from {} to {}, such as 65536 or 2^16, not \"{}\"",
             CircuitSpec::min_rows, CircuitSpec::max_rows, printable(size));
    }
    return rows;
}

}  // namespace

CircuitSpec CircuitSpec::parse(const std::string& kind, const std::string& curve, const std::string& size,
                               std::uint64_t seed) {
    if (kind != "bits" && kind != "dense")
        fail(Fault::input, "--circuit takes bits or dense, not \"{}\"", printable(kind));
    const std::optional<CurveId> curve_id = curve_named(curve);
    if (!curve_id) fail(Fault::input, "--curve takes bn254 or bls12-381, not \"{}\"", printable(curve));
    return {kind == "bits" ? CircuitKind::bits : CircuitKind::dense, *curve_id, parse_rows(size), seed};
}

std::string CircuitSpec::name() const {
    return fmt::format("{}-{}-{}-seed{}", kind == CircuitKind::bits ? "bits" : "dense",
                       curve == CurveId::bn254 ? "bn254" : "bls12381", rows, seed);
}

void write_circuit(const CircuitSpec& spec, OutputFile& r1cs, OutputFile& witness) {
    // Its key will need four scalars a row, so there is no use in starting with less.
    const std::uint64_t needed_bytes = 4 * spec.rows * sizeof(Scalar);
    if (const std::uint64_t available_bytes = available_memory_bytes(); needed_bytes > available_bytes) {
        fail(Fault::memory, "a circuit of {} rows needs {} of memory to make, and {} is available", spec.rows,
             format_bytes(needed_bytes), format_bytes(available_bytes));
    }
    const auto generate = spec.kind == CircuitKind::bits ? generate_bits_circuit : generate_dense_circuit;
    const std::vector<Scalar> values = generate(spec, [](const Constraint&) {});
    write_witness(witness, spec.curve, values);
    write_r1cs(r1cs, spec.curve, static_cast<std::uint32_t>(values.size()), 1,
               [&](const ConstraintSink& sink) { generate(spec, sink); });
}

}  // namespace millrace
