#include <millrace/rapidsnark/prover.h>

#include <cstdio>
#include <cstring>

#include "client/rapidsnark/compact_json.hpp"
#include "client/rapidsnark/file_counts.hpp"
#include "client/rapidsnark/loaded_key.hpp"
#include "common/base/printable.hpp"
#include "common/os/shared_memory.hpp"

using namespace millrace;
using namespace millrace::handles;
using namespace millrace::rapidsnark;

namespace {

using Size = unsigned long long;

/// rapidsnark's figures, which some callers have compiled in. BLS12-381's eight coordinates have 38 more digits each.
constexpr Size bn254_proof_bytes = 810, bls12_381_proof_bytes = bn254_proof_bytes + 8 * 38;
constexpr Size bytes_per_public = 82, publics_frame_bytes = 4;

constexpr const char* key_buffer_name = "the key's buffer";

struct Refusal : std::runtime_error {
    Refusal(int code, const std::string& message) : std::runtime_error(message), code(code) {}

    int code;
};

template <class Body>
int reporting(char* error, Size error_bytes, const Body& body) noexcept {
    try {
        body();
        return PROVER_OK;
    } catch (const std::exception& failure) {
        if (error != nullptr) std::snprintf(error, error_bytes, "%s", failure.what());
        const auto* refusal = dynamic_cast<const Refusal*>(&failure);
        return refusal != nullptr ? refusal->code : PROVER_ERROR;
    }
}

std::string_view buffer_of(const void* bytes, Size size, const std::string& name) {
    require(bytes != nullptr && size != 0, name + " is empty");
    return {static_cast<const char*>(bytes), size};
}

Descriptor open_key(const char* path) {
    require(path != nullptr, "the key's path is null");
    return open_input(path);
}

template <class Source>
std::uint32_t publics_of(const Source& key, const char* name) {
    const auto publics = count_key_publics(key);
    require(publics.has_value(), printable(name) + " is not a .zkey, or is cut short");
    return *publics;
}

template <class Source>
void report_publics_size(const Source& key, const char* name, Size* publics_bytes) {
    require(publics_bytes != nullptr, "the place for the size is null");
    *publics_bytes = publics_of(key, name) * bytes_per_public + publics_frame_bytes;
}

std::unique_ptr<LoadedKey> load(const Descriptor& file, const char* name) {
    publics_of(file, name);
    return std::make_unique<LoadedKey>(file.duplicate(), name);
}

std::unique_ptr<LoadedKey> load(std::string_view bytes, const char* name) {
    const Descriptor file = create_memory_file("millrace-key");
    if (!write_fully(file.get(), std::as_bytes(std::span(bytes)))) fail_with_errno(Fault::memory, "copy", name);
    freeze_memory_file(file);
    return load(file, name);
}

struct LastKey {
    std::mutex mutex;
    std::shared_ptr<LoadedKey> key;
};

LastKey& last_key() {
    static auto* const last = new LastKey;  // Never destroyed, as threads may be proving during exit.
    return *last;
}

template <class Source>
std::shared_ptr<LoadedKey> load_unless_last(const Source& key, const char* name) {
    LastKey& last = last_key();
    const std::lock_guard lock(last.mutex);
    if (!last.key || !last.key->is(key)) {
        last.key.reset();
        last.key = load(key, name);
    }
    return last.key;
}

struct Output {
    char* text;
    Size* bytes;

    [[nodiscard]] bool exists() const { return text != nullptr && bytes != nullptr; }

    void set(const std::string& value) const {
        std::memcpy(text, value.c_str(), value.size() + 1);
        *bytes = value.size();
    }
};

void prove(LoadedKey& key, const void* witness, Size witness_bytes, Output proof, Output publics) {
    require(proof.exists() && publics.exists(), "an output buffer or its size is null");
    const std::string_view wtns = buffer_of(witness, witness_bytes, "the witness");
    if (const auto values = count_witness_values(wtns); values && *values != key.info().wires) {
        throw Refusal(
            PROVER_INVALID_WITNESS_LENGTH,
            fmt::format("the witness has {} values, but {} expects {}. Were they built from the same circuit?", *values,
                        printable(key.info().name), key.info().wires));
    }
    const Owned<millrace_job> job = key.prove(wtns);
    const std::string proof_text = compact(result(job.get(), MILLRACE_RESULT_PROOF_JSON));
    const std::string publics_text = compact(result(job.get(), MILLRACE_RESULT_PUBLICS_JSON));
    if (*proof.bytes <= proof_text.size() || *publics.bytes <= publics_text.size()) {
        // The next proof may have more digits than this one.
        *proof.bytes = key.info().curve == MILLRACE_CURVE_BN254 ? bn254_proof_bytes : bls12_381_proof_bytes;
        *publics.bytes = publics_text.size() + 1;
        throw Refusal(PROVER_ERROR_SHORT_BUFFER,
                      fmt::format("a buffer is too short: give the proof {} bytes and the public signals {}",
                                  *proof.bytes, *publics.bytes));
    }
    proof.set(proof_text);
    publics.set(publics_text);
}

}  // namespace

void groth16_proof_size(Size* proof_bytes) {
    if (proof_bytes != nullptr) *proof_bytes = bn254_proof_bytes;
}

int groth16_public_size_for_zkey_buf(const void* key, Size key_bytes, Size* publics_bytes, char* error,
                                     Size error_bytes) {
    return reporting(error, error_bytes, [&] {
        report_publics_size(buffer_of(key, key_bytes, key_buffer_name), key_buffer_name, publics_bytes);
    });
}

int groth16_public_size_for_zkey_file(const char* key_path, Size* publics_bytes, char* error, Size error_bytes) {
    return reporting(error, error_bytes, [&] { report_publics_size(open_key(key_path), key_path, publics_bytes); });
}

int groth16_prover_create(void** prover, const void* key, Size key_bytes, char* error, Size error_bytes) {
    return reporting(error, error_bytes, [&] {
        require(prover != nullptr, "the place for the prover is null");
        *prover = load(buffer_of(key, key_bytes, key_buffer_name), key_buffer_name).release();
    });
}

int groth16_prover_create_zkey_file(void** prover, const char* key_path, char* error, Size error_bytes) {
    return reporting(error, error_bytes, [&] {
        require(prover != nullptr, "the place for the prover is null");
        *prover = load(open_key(key_path), key_path).release();
    });
}

void groth16_prover_destroy(void* prover) { delete static_cast<LoadedKey*>(prover); }

int groth16_prover_prove(void* prover, const void* witness, Size witness_bytes, char* proof, Size* proof_bytes,
                         char* publics, Size* publics_bytes, char* error, Size error_bytes) {
    return reporting(error, error_bytes, [&] {
        require(prover != nullptr, "the prover is null");
        prove(*static_cast<LoadedKey*>(prover), witness, witness_bytes, {proof, proof_bytes}, {publics, publics_bytes});
    });
}

int groth16_prover(const void* key, Size key_bytes, const void* witness, Size witness_bytes, char* proof,
                   Size* proof_bytes, char* publics, Size* publics_bytes, char* error, Size error_bytes) {
    return reporting(error, error_bytes, [&] {
        const auto loaded = load_unless_last(buffer_of(key, key_bytes, key_buffer_name), key_buffer_name);
        prove(*loaded, witness, witness_bytes, {proof, proof_bytes}, {publics, publics_bytes});
    });
}

int groth16_prover_zkey_file(const char* key_path, const void* witness, Size witness_bytes, char* proof,
                             Size* proof_bytes, char* publics, Size* publics_bytes, char* error, Size error_bytes) {
    return reporting(error, error_bytes, [&] {
        const auto loaded = load_unless_last(open_key(key_path), key_path);
        prove(*loaded, witness, witness_bytes, {proof, proof_bytes}, {publics, publics_bytes});
    });
}
