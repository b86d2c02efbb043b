#include "gpu_worker/key_loading.hpp"

#include "common/formats/zkey.hpp"

namespace millrace::gpu_worker {

std::unique_ptr<Prover> load_prover(Backend& backend, const MappedFile& key) {
    auto prover = read_key_header(key).curve == CurveId::bn254 ? make_prover(backend, read_proving_key<Bn254>(key))
                                                               : make_prover(backend, read_proving_key<Bls12381>(key));
    key.check_unchanged();
    return prover;
}

}  // namespace millrace::gpu_worker
