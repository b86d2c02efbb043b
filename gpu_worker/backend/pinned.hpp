#pragma once

#include "common/base/error.hpp"
#include "gpu_worker/backend/backend.hpp"

namespace millrace {

/// Keeps a mapping pinned for a self-test.
class Pinned {
public:
    Pinned(Backend& backend, std::span<const std::byte> segment) : backend_(backend), segment_(segment) {
        backend.pin(segment);
    }
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;

    ~Pinned() {
        try {
            backend_.unpin(segment_);
        } catch (const Error&) {  // A failed device says so again at its next call.
        }
    }

private:
    Backend& backend_;
    std::span<const std::byte> segment_;
};

}  // namespace millrace
