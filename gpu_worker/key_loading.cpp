#include "gpu_worker/key_loading.hpp"

#include "common/formats/zkey.hpp"

namespace millrace::gpu_worker {

std::unique_ptr<Prover> load_prover(Backend& backend, const MappedFile& key, const SharedCopySource& copies) {
    auto prover = with_curve(read_key_header(key).curve, [&]<class Curve>(Curve) {
        ProvingKey<Curve> points = read_proving_key<Curve>(key);
        points.shared_copy = [&](std::uint32_t part, int node, std::uint64_t size_bytes, const FillCopy& fill) {
            return copies(part, node, size_bytes, [&](std::span<std::byte> bytes) {
                fill(bytes);
                // Others will take the copy without reading the file.
                key.check_unchanged();
            });
        };
        return make_prover(backend, points);
    });
    key.check_unchanged();
    return prover;
}

}  // namespace millrace::gpu_worker
