#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>

#include "common/protocol/types.hpp"
#include "gpu_worker/backend/loaded_key.hpp"

namespace millrace::gpu_worker {

/// The keys that share a device. One loads at a time, while the others go on proving. Thread-safe.
class KeyCache {
public:
    enum class WhenFull : std::uint8_t { refuse, evict };
    using Load = std::function<std::unique_ptr<LoadedKey>()>;

    using OnEvicted = std::function<void(protocol::CircuitId)>;

    explicit KeyCache(WhenFull when_full, OnEvicted on_evicted = nullptr)
        : when_full_(when_full), on_evicted_(std::move(on_evicted)) {}

    /// The circuit's key, which stays while the pointer lives; a thread may hold only one. If it is not here,
    /// `load` makes it. Each time that throws `Fault::memory`, the idle key used longest ago is evicted, or else a busy
    /// one as soon as its partitions end. With none left, the error is passed on.
    std::shared_ptr<LoadedKey> take(protocol::CircuitId circuit, const Load& load);

    /// Like `take`, but null if the key is not here.
    std::shared_ptr<LoadedKey> find(protocol::CircuitId circuit);

    void drop(protocol::CircuitId circuit);

private:
    struct Entry {
        std::unique_ptr<LoadedKey> key;
        unsigned users = 0;
        std::uint64_t last_use = 0;
        bool leaving = false;
    };

    std::optional<protocol::CircuitId> choose_victim();
    void remove(protocol::CircuitId circuit);

    WhenFull when_full_;
    OnEvicted on_evicted_;
    /// Held to load or free a key, and taken before `mutex_`.
    std::mutex changing_;
    std::mutex mutex_;
    std::condition_variable returned_;
    std::map<protocol::CircuitId, Entry> entries_;
    std::uint64_t uses_ = 0;
};

}  // namespace millrace::gpu_worker
