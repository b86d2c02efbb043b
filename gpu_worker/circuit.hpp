#pragma once

#include "common/protocol/types.hpp"
#include "gpu_worker/key_loading.hpp"

namespace millrace::gpu_worker {

/// Whether a key is loaded for one job, or for as long as it is wanted.
enum class Stay : std::uint8_t { brief, resident };

/// A circuit's open files, from which its key can be loaded at any time, on any back end.
struct Circuit {
    protocol::CircuitId id = 0;
    Descriptor key_file;
    std::string key_name;
    /// Taken before the first load, after which the coordinator checks that the file is still the one added.
    FileStamp stamp;
    /// Only for a format that needs them.
    Descriptor densities;
    CircuitShape shape;
    std::string name;

    [[nodiscard]] MappedFile map_key() const {
        // Another key in the same file would give proofs that pass its own check and nobody else's.
        MappedFile key(key_file.duplicate(), key_name);
        if (key.stamp() != stamp)
            protocol::refuse(Fault::job, protocol::Reason::this_host, "{} has changed since it was added. Add it again",
                             key.name());
        return key;
    }

    /// Null if there are none.
    [[nodiscard]] std::unique_ptr<MappedFile> map_densities() const {
        return densities ? std::make_unique<MappedFile>(densities.duplicate(), "the circuit") : nullptr;
    }

    [[nodiscard]] std::unique_ptr<LoadedKey> load_on(Backend& backend, Stay stay,
                                                     const SharedCopySource& copies = private_copy) const {
        if (const auto* setup = std::get_if<KzgShape>(&shape)) return load_committer(backend, map_key(), setup->points);
        if (stay == Stay::brief) return load_brief_prover(backend, map_key(), map_densities().get(), copies);
        if (!densities) return load_prover(backend, map_key(), copies);
        return load_prover(backend, map_key(), *map_densities(), copies);
    }
};

}  // namespace millrace::gpu_worker
