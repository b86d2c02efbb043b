#include "synth_worker/witness/circom_module.hpp"

#include "common/formats/integer_text.hpp"
#include "common/formats/primes.hpp"
#include "synth_worker/witness/circom05_run.hpp"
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
      module_(std::move(file), limits.memory_bytes),
      interface_(module_.imports_memory ? decltype(interface_)(Circom05Interface(module_)) : CircomInterface(module_)),
      code_(module_, field_shortcuts(module_), limits.memory_bytes) {}

std::unique_ptr<ModuleRun> CircomModule::start_run(OwnerLog& log) const {
    if (const auto* old = std::get_if<Circom05Interface>(&interface_))
        return std::make_unique<Circom05Run>(module_, *old, code_, limits_, log);
    return std::make_unique<CircomRun>(module_, std::get<CircomInterface>(interface_), code_, limits_, log);
}

void CircomModule::check_fits(const KeyHeader& key, std::string_view key_name) const {
    OwnerLog unread;
    const auto run = start_run(unread);
    if (run->prime() != scalar_modulus(key.curve)) {
        fail(Fault::input, "{} is for {}, but {} is for the curve {}. Were they built from the same circuit?",
             module_.file.name(), describe_field(run->prime()), printable(key_name), curve_name(key.curve));
    }
    if (const std::uint32_t wires = run->wires(); wires != key.wires) {
        fail(Fault::input, "{} calculates {} values, but {} expects {}. Were they built from the same circuit?",
             module_.file.name(), wires, printable(key_name), key.wires);
    }
}

void CircomModule::calculate(const MappedFile& input, const Descriptor& output, OwnerLog& log,
                             const MappedFile* symbols) const {
    const auto run = start_run(log);
    run->calculate(InputJson(input, run->prime(), limits_, log).signals(), input.name(), symbols);
    run->write_witness(output);
}

std::uint64_t CircomModule::memory_bytes() const {
    return (module_.imports_memory ? Circom05Run::used_bytes(module_) : module_.initial_memory_bytes) +
           code_.size_bytes();
}

}  // namespace millrace::witness
