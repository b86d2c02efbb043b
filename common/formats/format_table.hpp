#pragma once

#include <functional>
#include <string_view>
#include <variant>

#include "common/algebra/curves.hpp"
#include "common/circuit/result.hpp"
#include "common/formats/key_header.hpp"

namespace millrace {

template <class Curve>
struct ProvingKey;
using AnyProvingKey = std::variant<ProvingKey<Bn254>, ProvingKey<Bls12381>>;

/// Called by one thread at a time, whenever the percentage rises.
using DecodeProgress = std::function<void(unsigned percent)>;

/// What the first pages of a circuit's file say.
struct CircuitHeader {
    KeyFormat format = KeyFormat::zkey;
    std::variant<KeyHeader, KzgShape> sizes;
    /// The size of what `Format::decode` writes, or 0 if the file can be loaded as it is.
    std::uint64_t decoded_bytes = 0;

    /// Exactly one of these two is not null.
    [[nodiscard]] const KeyHeader* key() const { return std::get_if<KeyHeader>(&sizes); }
    [[nodiscard]] const KzgShape* setup() const { return std::get_if<KzgShape>(&sizes); }
    [[nodiscard]] CircuitShape shape() const { return key() != nullptr ? CircuitShape(key()->shape()) : *setup(); }
};

/// All that the rest of Millrace knows about one format of keys or setups. A new format adds a row to the table.
struct Format {
    KeyFormat id;
    /// As `key_format` spells it in JSON.
    std::string_view name;
    Operation operation;

    bool (*detect)(const MappedFile& file);
    /// Checks the file's structure, touching a few pages. Faults are `Fault::input`.
    CircuitHeader (*inspect)(const MappedFile& file);

    // The rest is for proving keys.

    /// If false, the circuit needs an .r1cs, Filecoin's code or a producer.
    bool holds_constraints = false;
    /// Whether the key has a row for each public wire, after those of the constraints.
    bool has_input_rows = true;
    /// Whether the key loads only with densities, which say what wires its points belong to.
    bool needs_densities = false;
    /// Throws unless the verifying key belongs to the key. Null if the key holds its own.
    void (*check_vkey)(const MappedFile& file, const MappedFile& vkey) = nullptr;
    /// Writes the form that back ends read, which holds any `vkey`. Null if they read the file as it is.
    void (*decode)(const MappedFile& file, const MappedFile* vkey, const Descriptor& out,
                   const DecodeProgress& progress) = nullptr;
    /// The key borrows both files. `densities` is null unless the format needs them.
    AnyProvingKey (*load)(const MappedFile& file, const MappedFile* densities) = nullptr;
    ProofEncoding encoding = ProofEncoding::snarkjs_json;
};

const Format& format_of(KeyFormat id);
/// Throws `Fault::input`, saying what the file is instead, if it is in no format of the table.
const Format& detect_format(const MappedFile& file);
inline CircuitHeader inspect_circuit(const MappedFile& file) { return detect_format(file).inspect(file); }

}  // namespace millrace
