#include "coordinator/store/input_folder.hpp"

#include <cstring>

#include "common/base/error.hpp"
#include "common/base/printable.hpp"
#include "common/os/checksum.hpp"
#include "common/os/random_bytes.hpp"

namespace millrace::store {
namespace {

std::string input_file_name(const std::string& name, std::uint32_t partition) {
    return fmt::format("{}.{}", name, partition);
}

std::vector<Scalar> scalars_of(std::span<const Blinding> blindings) {
    std::vector<Scalar> scalars;
    for (const Blinding& blinding : blindings) scalars.insert(scalars.end(), {blinding.r, blinding.s});
    return scalars;
}

}  // namespace

std::vector<std::uint64_t> InputFolder::checksums(std::span<const MappedFile> inputs,
                                                  std::span<const Blinding> blindings) {
    std::vector<std::uint64_t> sums;
    for (const MappedFile& input : inputs) sums.push_back(checksum_of(input));
    sums.push_back(checksum(blindings));
    return sums;
}

std::uint64_t InputFolder::checksum(std::span<const Blinding> blindings) {
    const std::vector<Scalar> scalars = scalars_of(blindings);
    return checksum_of(std::as_bytes(std::span(scalars)));
}

std::string InputFolder::put(std::span<const MappedFile> inputs, std::span<const Blinding> blindings) const {
    std::uint64_t bytes = 0;
    for (const MappedFile& input : inputs) bytes += input.bytes().size();
    folder_.check_room(bytes, "the job's inputs");

    std::string name = random_token();
    try {
        for (std::uint32_t index = 0; index < inputs.size(); ++index)
            folder_.copy(input_file_name(name, index), inputs[index]);
        const std::vector<Scalar> scalars = scalars_of(blindings);
        if (!scalars.empty()) folder_.write(name + ".rs", std::as_bytes(std::span(scalars)), "r and s");
        folder_.sync();
    } catch (...) {
        erase(name);
        throw;
    }
    return name;
}

Descriptor InputFolder::open(const std::string& name, std::uint32_t partition) const {
    Descriptor file = folder_.open(input_file_name(name, partition));
    if (!file)
        fail(Fault::system, "the job's input is no longer in {}. Submit the job again",
             printable(folder_.path().string()));
    return file;
}

std::vector<Blinding> InputFolder::blindings(const std::string& name) const {
    Descriptor found = folder_.open(name + ".rs");
    if (!found || FileStamp::of(found).size_bytes == 0) return {};
    const MappedFile file(std::move(found), "the job's r and s");
    std::vector<Blinding> blindings(file.bytes().size() / (2 * sizeof(Scalar)), {.kind = Blinding::Kind::given});
    for (std::size_t index = 0; index < blindings.size(); ++index) {
        std::memcpy(&blindings[index].r, &file.bytes()[2 * index * sizeof(Scalar)], sizeof(Scalar));
        std::memcpy(&blindings[index].s, &file.bytes()[(2 * index + 1) * sizeof(Scalar)], sizeof(Scalar));
    }
    return blindings;
}

void InputFolder::erase(const std::string& name) const {
    folder_.erase(name + ".rs");
    for (std::uint32_t index = 0; folder_.erase(input_file_name(name, index));) ++index;
}

void InputFolder::erase_all_but(const std::set<std::string>& names) const {
    folder_.erase_unless([&](const std::string& file) { return names.contains(file.substr(0, file.find('.'))); });
}

}  // namespace millrace::store
