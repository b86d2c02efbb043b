#include "gpu_worker/kzg/blob_forms.hpp"

#include <nettle/sha2.h>

#include "common/formats/kzg/commitment_encoding.hpp"
#include "gpu_worker/kzg/host_sums.hpp"

namespace millrace {
namespace {

std::array<std::uint8_t, SHA256_DIGEST_SIZE> digest_with(std::vector<std::uint8_t> bytes,
                                                         const G1Affine<Bls12381>& commitment) {
    const std::vector<std::uint8_t> encoded = encode_commitments<Bls12381>({&commitment, 1});
    sha256_ctx context;
    sha256_init(&context);
    sha256_update(&context, bytes.size(), bytes.data());
    sha256_update(&context, encoded.size(), encoded.data());
    std::array<std::uint8_t, SHA256_DIGEST_SIZE> digest{};
    sha256_digest(&context, digest.size(), digest.data());
    return digest;
}

}  // namespace

std::vector<BlobForms::Fr> BlobForms::coefficients(std::span<const Scalar> blob) const {
    const Fr scale = Fr::from_u64(blob_scalars).inverse();
    std::vector<Fr> values(blob_scalars);
    for (std::size_t i = 0; i < blob_scalars; ++i) values[i] = Fr{blob[i]} * scale;
    interpolation_.apply(values);
    return values;
}

std::vector<Scalar> BlobForms::extension(std::vector<Fr> coefficients) const {
    Fr next = Fr::one();
    for (Fr& coefficient : coefficients) coefficient *= std::exchange(next, next * shift_);
    evaluation_.apply(coefficients);
    std::vector<Scalar> values(blob_scalars);
    for (std::size_t i = 0; i < blob_scalars; ++i) values[i] = coefficients[i].montgomery;
    return values;
}

bool BlobForms::extends(std::vector<Scalar> blob, std::vector<Scalar> extension) const {
    const Fr point = element_of<Fr>(random_value<Weight>());
    return divider_.divide(blob, point * shift_) == divider_.divide(extension, point);
}

Bls12381::Fr blob_challenge(std::span<const Scalar> blob, const G1Affine<Bls12381>& commitment) {
    using Fr = Bls12381::Fr;
    // The tag takes the upper half of a word whose value is the blob's length.
    constexpr std::string_view tag = "FSBLOBVERIFY_V1_";
    std::vector<std::uint8_t> bytes;
    append_scalars(bytes, std::array{Scalar{blob.size()}});
    std::copy(tag.begin(), tag.end(), bytes.begin());
    append_scalars(bytes, blob);
    Fr challenge = Fr::zero();
    for (const std::uint8_t byte : digest_with(std::move(bytes), commitment))
        challenge = challenge * Fr::from_u64(256) + Fr::from_u64(byte);
    return challenge;
}

std::array<std::uint8_t, 32> versioned_hash(const G1Affine<Bls12381>& commitment) {
    auto hash = digest_with({}, commitment);
    hash[0] = 1;
    return hash;
}

void append_scalars(std::vector<std::uint8_t>& bytes, std::span<const Scalar> scalars) {
    for (const Scalar& scalar : scalars) {
        const auto* const little_endian = reinterpret_cast<const std::uint8_t*>(&scalar);
        bytes.insert(bytes.end(), std::reverse_iterator(little_endian + sizeof(scalar)),
                     std::reverse_iterator(little_endian));
    }
}

}  // namespace millrace
