#include "synth_worker/witness/circom_module.hpp"

#include "common/formats/integer_text.hpp"
#include "common/formats/primes.hpp"
#include "synth_worker/witness/circom_run.hpp"
#include "synth_worker/witness/field_library.hpp"

namespace millrace::witness {
namespace {

std::string describe_field(const Scalar& prime) {
    for (const CurveId curve : {CurveId::bn254, CurveId::bls12_381}) {
        if (prime == scalar_modulus(curve)) return fmt::format("the curve {}", curve_name(curve));
    }
    return prime == Scalar{0xffffffff00000001} ? "the field goldilocks" : "the field of the prime " + to_decimal(prime);
}

}  // namespace

CircomModule::CircomModule(MappedFile file, const Limits& limits)
    : limits_(limits),
      module_(std::move(file)),
      interface_(module_),
      code_(module_, field_shortcuts(module_), limits.memory_bytes) {}

void CircomModule::check_fits(const KeyHeader& key, std::string_view key_name) const {
    OwnerLog unread;
    CircomRun run(module_, interface_, code_, limits_, unread);
    if (run.prime() != scalar_modulus(key.curve)) {
        fail(Fault::input, "{} is for {}, but {} is for the curve {}. Were they built from the same circuit?",
             module_.file.name(), describe_field(run.prime()), printable(key_name), curve_name(key.curve));
    }
    if (const std::uint32_t wires = run.wires(); wires != key.wires) {
        fail(Fault::input, "{} calculates {} values, but {} expects {}. Were they built from the same circuit?",
             module_.file.name(), wires, printable(key_name), key.wires);
    }
}

void CircomModule::calculate(const MappedFile& input, const Descriptor& output, OwnerLog& log) const {
    CircomRun run(module_, interface_, code_, limits_, log);
    run.set_inputs(InputJson(input, run.prime(), limits_, log).signals(), input.name());
    run.write_witness(output);
}

std::uint64_t CircomModule::memory_bytes() const { return module_.initial_memory_bytes + code_.size_bytes(); }

}  // namespace millrace::witness
