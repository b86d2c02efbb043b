// The commitments that gnark's solver needs while it solves.
#include <cstring>

#include "client/client.hpp"
#include "client/library/arguments.hpp"
#include "client/library/cluster.hpp"
#include "client/library/deadline.hpp"
#include "client/library/status.hpp"
#include "common/base/printable.hpp"
#include "common/formats/kzg/polynomials.hpp"
#include "common/formats/point_encoding.hpp"
#include "common/verifier/commitment_hashes.hpp"

using namespace millrace;
using namespace millrace::library;

namespace {

/// The point as it lies in the worker's memory.
std::vector<std::uint8_t> commit_on_cluster(const millrace_circuit& circuit, const Groth16Shape& shape,
                                            std::uint64_t earlier, std::span<const std::byte> values,
                                            const Deadline& deadline) {
    std::vector<std::byte> padded(earlier * sizeof(Scalar));
    if (earlier > 0) padded.insert(padded.end(), values.begin(), values.end());
    const Polynomial polynomial = earlier > 0 ? padded : values;
    check_polynomial(polynomial, {shape.curve, shape.committed}, "`values`");
    try {
        client::Client client(circuit.cluster->address, deadline.hooks("a commitment"));
        return client
            .commit(circuit.status.name, {&polynomial, 1}, Checking::waived, {.key_sha256 = circuit.status.key_sha256},
                    client::Client::Storing::never)
            .proofs.at(0)
            .bytes;
    } catch (const protocol::Refusal& refusal) {
        if (refusal.reason() == protocol::Reason::no_such_circuit || refusal.reason() == protocol::Reason::other_key)
            circuit.origin.check_alive();
        throw;
    }
}

}  // namespace

millrace_status millrace_commit_wires(millrace_circuit* circuit, int hash, uint64_t earlier, const void* values,
                                      uint64_t hashed, uint64_t committed, int64_t timeout_ms, int cancel,
                                      millrace_commitment* commitment, void* value) {
    return guarded([&] {
        const auto chosen = static_cast<CommitmentHash>(read_choice(hash, MILLRACE_HASH_SOLIDITY, "hash"));
        const auto* shape = std::get_if<Groth16Shape>(&required(circuit, "circuit")->status.shape);
        if (shape == nullptr || shape->commitments == 0 || earlier > shape->committed ||
            committed > shape->committed - earlier || hashed > shape->wires) {
            fail(Fault::input,
                 "the key of circuit '{}' has no commitment to {} wires after {} others. Is it this circuit's?",
                 printable(circuit->status.name), committed, earlier);
        }
        const auto* bytes = static_cast<const std::byte*>(required(values, "values"));
        required(value, "value");
        *required(commitment, "commitment") = {};
        with_curve(shape->curve, [&]<class Curve>(Curve) {
            std::vector<typename Curve::Fr> publics(hashed);
            for (auto& each : publics) {
                if (!encoding::read_coordinate(std::exchange(bytes, bytes + sizeof(Scalar)), each))
                    fail(Fault::input, "a hashed value is past the modulus");
            }
            G1Affine<Curve> point{};
            if (committed > 0) {
                const auto sum = commit_on_cluster(*circuit, *shape, earlier, {bytes, committed * sizeof(Scalar)},
                                                   Deadline(timeout_ms, cancel));
                if (sum.size() != sizeof(point))
                    fail(Fault::system, "the cluster gave something other than a commitment");
                std::memcpy(&point, sum.data(), sizeof(point));
            }
            std::memcpy(commitment->opaque, &point, sizeof(point));
            encoding::write_coordinate(hash_commitment<Curve>(chosen, point, publics), static_cast<std::byte*>(value));
        });
    });
}
