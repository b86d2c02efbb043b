#include "synth_worker/circuit.hpp"

#include "common/formats/file_kind.hpp"
#include "common/os/shared_memory.hpp"
#include "synth_worker/witness/circom_module.hpp"
#include "synth_worker/witness/witness_program.hpp"

namespace millrace::synth_worker {

std::optional<MappedFile> Circuit::map_r1cs() const {
    if (!names_.r1cs_name) return std::nullopt;
    return MappedFile(files_.at(1).duplicate(), *names_.r1cs_name);
}

const Matrices& Circuit::matrices() {
    if (!matrices_) matrices_.emplace(matrices_file_.duplicate());
    return *matrices_;
}

const filecoin::NativeCircuit* Circuit::native() {
    if (names_.filecoin.empty()) return nullptr;
    if (!native_) native_.emplace(filecoin::Shape::parse(names_.filecoin));
    return &*native_;
}

const witness::Source& Circuit::source() {
    if (source_) return *source_;
    const auto& [kind, name] = names_.source.value();
    const KeyHeader key = read_key_header(map_key());
    if (kind == protocol::WitnessSource::Kind::program) {
        source_ = std::make_unique<witness::WitnessProgram>(name, files_.back(), key, limits_);
    } else {
        auto module = std::make_unique<witness::CircomModule>(MappedFile(files_.back().duplicate(), name), limits_);
        module->check_fits(key, names_.key_name);
        source_ = std::move(module);
    }
    return *source_;
}

bool Circuit::takes_as_input(const MappedFile& file) const { return has_source() && kind_of(file) != FileKind::wtns; }

MappedFile Circuit::calculate_witness(const MappedFile& input, witness::OwnerLog& log) {
    Descriptor output = create_memory_file("millrace-witness");
    source().calculate(input, output, log);
    return {std::move(output), "the witness for " + input.name()};
}

}  // namespace millrace::synth_worker
