#include "gateway/grpc/submission.hpp"

#include <fmt/format.h>
#include <nettle/sha2.h>

#include "client/submission/job_files.hpp"
#include "common/filecoin/requests/job_reader.hpp"
#include "proving.pb.h"

namespace millrace::rpc {
namespace {

using cuzk::v1::SubmitProofRequest;
using filecoin::Element;
using filecoin::Kind;

filecoin::Bytes32 bytes_of(const std::string& field, std::string_view name) {
    filecoin::Bytes32 bytes{};
    if (field.size() != bytes.size())
        fail(Fault::input, "the request's {} has {} bytes, and needs 32", name, field.size());
    std::copy(field.begin(), field.end(), bytes.begin());
    return bytes;
}

Element element_of(const std::string& field, std::string_view name) {
    const Element value = Element::from_bytes(bytes_of(field, name));
    if (!value.is_reduced())
        fail(Fault::input, "the request's {} must be a field element, little-endian and below the modulus", name);
    return value;
}

filecoin::Request terms_of(const SubmitProofRequest& message) {
    if (message.proof_kind() < cuzk::v1::POREP_SEAL_COMMIT || message.proof_kind() > cuzk::v1::WINNING_POST)
        fail(Fault::input, "the request's proof_kind must be one of {}", fmt::join(filecoin::proof_kind_names, ", "));
    if (!cuzk::v1::Priority_IsValid(message.priority()))
        fail(Fault::input, "the request's priority must be unset, or LOW, NORMAL, HIGH or CRITICAL");
    const auto kind = static_cast<Kind>(message.proof_kind() - 1);
    filecoin::Request request{.name = "the request"};
    filecoin::set_registered_type(request, kind, message.registered_proof(), message.sector_size());
    if (message.priority() != 0) request.priority = static_cast<protocol::Priority>(message.priority() - 1);

    if (kind == Kind::porep) {
        if (message.miner_id() != 0) request.miner_id = message.miner_id();
        request.sector_number = message.sector_number();
    } else if (kind == Kind::snap) {
        request.comm_r_old = element_of(message.comm_r_old(), "comm_r_old");
        request.comm_r_new = element_of(message.comm_r_new(), "comm_r_new");
        request.comm_d_new = element_of(message.comm_d_new(), "comm_d_new");
    } else {
        request.randomness = Element::from_digest(bytes_of(message.randomness(), "randomness"));
        if (message.partition_index() > INT32_MAX)
            fail(Fault::input, "the request's partition_index must be below 2^31");
        if (kind == Kind::window) request.partition_index = message.partition_index();
    }
    return request;
}

/// The inputs are hashed, and not the message, so that neither its priority nor the order of its sectors counts.
std::string identity_of(const std::string& request_id, const std::vector<client::Input>& inputs) {
    sha256_ctx hash{};
    sha256_init(&hash);
    const auto add = [&](std::span<const std::byte> bytes) {
        const std::uint64_t size = bytes.size();
        sha256_update(&hash, sizeof(size), reinterpret_cast<const std::uint8_t*>(&size));
        sha256_update(&hash, size, reinterpret_cast<const std::uint8_t*>(bytes.data()));
    };
    add(std::as_bytes(std::span(request_id)));
    for (const client::Input& input : inputs) add(MappedFile(input.file->duplicate(), input.name).bytes());
    std::array<std::uint8_t, SHA256_DIGEST_SIZE> digest{};
    sha256_digest(&hash, digest.size(), digest.data());
    return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

Submission Submission::read(const SubmitProofRequest& message) {
    const filecoin::Request request = terms_of(message);
    filecoin::JobReader reader(request);
    if (!message.vanilla_proof().empty())
        reader.add({"vanilla_proof", std::as_bytes(std::span(message.vanilla_proof()))});
    for (int index = 0; index < message.vanilla_proofs_size(); ++index)
        reader.add({fmt::format("vanilla_proofs[{}]", index), std::as_bytes(std::span(message.vanilla_proofs(index)))});

    Submission submission{request.type.shape, request.priority, client::FilecoinJob{reader.finish()}.inputs()};
    if (!message.request_id().empty()) submission.identity = identity_of(message.request_id(), submission.inputs);
    return submission;
}

}  // namespace millrace::rpc
