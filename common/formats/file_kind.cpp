#include "common/formats/file_kind.hpp"

#include <algorithm>
#include <string_view>

#include "common/formats/bellman/params.hpp"
#include "common/formats/gnark/key_layout.hpp"
#include "common/formats/gnark/proofs.hpp"
#include "common/formats/gnark/verifying_key.hpp"
#include "common/formats/kzg/trusted_setup.hpp"

namespace millrace {
namespace {
using namespace std::string_view_literals;

struct Signature {
    std::string_view start;
    FileKind kind;
};

constexpr Signature binary_signatures[] = {
    {"zkey", FileKind::zkey},        {"wtns", FileKind::wtns},
    {"r1cs", FileKind::r1cs},        {"ptau", FileKind::ptau},
    {"\0asm"sv, FileKind::wasm},     {"\x1f\x8b\x08", FileKind::archive},
    {"PK\3\4", FileKind::archive},   {"\x28\xb5\x2f\xfd", FileKind::archive},
    {"\3757zXZ", FileKind::archive},
};

constexpr Signature text_signatures[] = {
    {"version https://git-lfs", FileKind::lfs_pointer},
    {"{", FileKind::json},
    {"[", FileKind::json},
    {"<", FileKind::html},
};

std::string_view advice(FileKind found, FileKind wanted) {
    if (found == FileKind::lfs_pointer) return "Run `git lfs pull` to fetch the real file.";
    if (found == FileKind::html) return "Did its download fail?";
    if (found == FileKind::archive) return "Unpack it first.";
    if (found == FileKind::json && wanted == FileKind::wtns) {
        return "If it holds the circuit's inputs, use `millrace fullprove`, or run `millrace witness` on it first.";
    }
    if (found == FileKind::ptau && wanted == FileKind::zkey) return "`snarkjs groth16 setup` makes a key from it.";
    if (found == FileKind::trusted_setup && wanted == FileKind::zkey) return "`millrace commit` uses it.";
    if (found == FileKind::json && wanted == FileKind::ptau)
        return "As JSON, Ethereum's setup has the lists g1_lagrange and g2_monomial.";
    return "Are the arguments in the right order?";
}

}  // namespace

std::string_view describe(FileKind kind) {
    switch (kind) {
        case FileKind::zkey:
            return "a proving key (.zkey)";
        case FileKind::wtns:
            return "a witness (.wtns)";
        case FileKind::r1cs:
            return "a circuit (.r1cs)";
        case FileKind::ptau:
            return "a powers-of-tau file (.ptau)";
        case FileKind::wasm:
            return "a WebAssembly module";
        case FileKind::json:
            return "JSON";
        case FileKind::html:
            return "an HTML or XML page";
        case FileKind::lfs_pointer:
            return "a Git LFS pointer";
        case FileKind::archive:
            return "a compressed archive";
        case FileKind::params:
            return "a key of bellperson's (.params or .vk)";
        case FileKind::trusted_setup:
            return "a KZG setup for blobs (trusted_setup.txt)";
        case FileKind::gnark_key:
            return "a proving key of gnark's";
        case FileKind::gnark_vkey:
            return "a verifying key of gnark's";
        case FileKind::gnark_proof:
            return "a proof of gnark's";
        case FileKind::unknown:
            break;
    }
    return "of an unknown kind";
}

FileKind kind_of(const MappedFile& file) {
    constexpr std::size_t examined_bytes = 256;
    std::string_view start(reinterpret_cast<const char*>(file.bytes().data()),
                           std::min(file.bytes().size(), examined_bytes));
    for (const Signature& signature : binary_signatures) {
        if (start.starts_with(signature.start)) return signature.kind;
    }
    // Before the text formats, whose first bytes a coordinate can have by chance.
    if (gnark::starts_like_raw_proof(file.bytes())) return FileKind::gnark_proof;
    if (starts_like_params(file.bytes())) return FileKind::params;
    if (gnark::starts_like_proving_key(file.bytes())) return FileKind::gnark_key;
    if (gnark::verifying_key_curve(file.bytes())) return FileKind::gnark_vkey;
    if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
    start.remove_prefix(std::min(start.size(), start.find_first_not_of(" \t\r\n")));
    for (const Signature& signature : text_signatures) {
        if (start.starts_with(signature.start)) return signature.kind;
    }
    return starts_like_trusted_setup(file.bytes()) ? FileKind::trusted_setup : FileKind::unknown;
}

void fail_as_wrong_kind(const MappedFile& file, FileKind wanted) {
    const FileKind found = kind_of(file);
    const bool wants_setup = wanted == FileKind::ptau;
    const std::string_view expected = wants_setup ? "a KZG setup (.ptau or trusted_setup.txt)" : describe(wanted);
    if (found == FileKind::unknown && wants_setup) {
        fail(Fault::input, "{} is not {}: it starts with neither format's header", file.name(), expected);
    }
    if (found == FileKind::unknown && wanted == FileKind::zkey) {
        fail(Fault::input,
             "{} is not {}: it does not start with that format's header, nor as bellperson's or gnark's keys do",
             file.name(), describe(wanted));
    }
    if (found == FileKind::unknown) {
        fail(Fault::input, "{} is not {}: it does not start with that format's header", file.name(), describe(wanted));
    }
    fail(Fault::input, "{} is {}, not {}. {}", file.name(), describe(found), expected, advice(found, wanted));
}

}  // namespace millrace
