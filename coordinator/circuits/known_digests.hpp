#pragma once

#include <deque>
#include <future>
#include <mutex>

#include "coordinator/store/digest.hpp"

namespace millrace::coordinator {

/// Caches the hashes of recent keys, so that a key is read once when many provers start with it. Thread-safe.
class KnownDigests {
public:
    std::string sha256(const MappedFile& file) {
        constexpr std::size_t remembered = 64;
        std::unique_lock lock(mutex_);
        for (const auto& [stamp, digest] : known_) {
            if (stamp != file.stamp()) continue;
            const std::shared_future<std::string> shared = digest;
            lock.unlock();
            return shared.get();
        }
        std::packaged_task<std::string()> hash([&file] { return store::sha256(file); });
        const std::shared_future<std::string> digest = hash.get_future();
        if (known_.size() == remembered) known_.pop_front();
        known_.emplace_back(file.stamp(), digest);
        lock.unlock();
        hash();
        return digest.get();
    }

private:
    std::mutex mutex_;
    std::deque<std::pair<FileStamp, std::shared_future<std::string>>> known_;
};

}  // namespace millrace::coordinator
