#include "synth_worker/circuit.hpp"

#include "common/formats/file_kind.hpp"
#include "synth_worker/stored_file.hpp"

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

std::uint64_t Circuit::size_bytes() const {
    std::uint64_t bytes = 0;
    for (const Descriptor& file : files_) bytes += FileStamp::of(file).size_bytes;
    return bytes;
}

void Circuit::verify() const {
    check_stored_file(map_key(), names_.checksums.key);
    if (const auto r1cs = map_r1cs()) check_stored_file(*r1cs, names_.checksums.r1cs);
}

bool Circuit::takes_as_input(const MappedFile& file) const { return has_source() && kind_of(file) != FileKind::wtns; }

}  // namespace millrace::synth_worker
