#pragma once

#include <cstdint>
#include <string_view>

#include "common/os/mapped_file.hpp"

namespace millrace {

/// What a file looks like, by its first bytes. bellperson's .vk starts as its .params does.
enum class FileKind : std::uint8_t {
    unknown,
    zkey,
    wtns,
    r1cs,
    ptau,
    wasm,
    json,
    html,
    lfs_pointer,
    archive,
    params,
    trusted_setup,
    gnark_key,
    gnark_vkey,
    gnark_proof
};

FileKind kind_of(const MappedFile& file);

/// A phrase that completes "the file is ...".
std::string_view describe(FileKind kind);

/// Throws the `Fault::input` for a file that is not of the `wanted` kind: what it is instead, and what to do.
[[noreturn]] void fail_as_wrong_kind(const MappedFile& file, FileKind wanted);

}  // namespace millrace
