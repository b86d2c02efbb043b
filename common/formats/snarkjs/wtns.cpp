#include "common/formats/snarkjs/wtns.hpp"

#include <limits>

#include "common/base/check.hpp"
#include "common/formats/primes.hpp"
#include "common/formats/snarkjs/container.hpp"

namespace millrace {
namespace {

constexpr std::uint32_t wtns_version = 2;
constexpr std::uint32_t wtns_header_section = 1, value_section = 2;

}  // namespace

Witness read_witness(const MappedFile& file) {
    const Container container(file, FileKind::wtns, wtns_version);
    SectionReader header = container.section(wtns_header_section, "header");
    const CurveId curve = curve_of_scalar_prime(header.read_prime(), file);
    const auto count = header.read<std::uint32_t>();
    header.expect_end();
    const auto values = container.section(value_section, "value").read_rest<Scalar>(count);
    if (values.empty() || values[0] != Scalar{1}) {
        fail(Fault::input, "{} is not a valid witness: its first value, the constant wire 0, must be 1", file.name());
    }
    return {curve, values};
}

Witness read_witness(const MappedFile& file, const KeyHeader& key, std::string_view key_name) {
    const Witness witness = read_witness(file);
    if (witness.curve != key.curve) {
        fail(Fault::input, "{} is for the curve {}, but {} is for {}. Were they built from the same circuit?",
             file.name(), curve_name(witness.curve), key_name, curve_name(key.curve));
    }
    if (witness.values.size() != key.wires) {
        fail(Fault::input, "{} has {} values, but {} expects {}. Were they built from the same circuit?", file.name(),
             witness.values.size(), key_name, key.wires);
    }
    return witness;
}

void fail_as_unreduced(const MappedFile& file, std::uint64_t wire, CurveId curve) {
    fail(Fault::input, "{} is malformed: the value of wire {} is not below the modulus of {}'s scalar field",
         file.name(), wire, curve_name(curve));
}

void write_witness(const Appender& file, CurveId curve, std::span<const Scalar> values) {
    write_witness(file, curve, values.size(), [&](const WitnessSink& sink) { sink(values); });
}

void write_witness(const Appender& file, CurveId curve, std::uint64_t count,
                   const std::function<void(const WitnessSink&)>& generate) {
    MILLRACE_CHECK(count <= std::numeric_limits<std::uint32_t>::max());
    ContainerWriter writer(file, "wtns", wtns_version, 2);
    writer.begin_section(wtns_header_section, 2 * sizeof(std::uint32_t) + sizeof(Scalar));
    writer.write_prime(scalar_modulus(curve));
    writer.write(static_cast<std::uint32_t>(count));
    writer.begin_section(value_section, count * sizeof(Scalar));
    generate([&](std::span<const Scalar> values) { writer.write_bytes(std::as_bytes(values)); });
    writer.finish();
}

}  // namespace millrace
