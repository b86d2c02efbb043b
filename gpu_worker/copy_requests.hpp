#pragma once

#include <future>
#include <map>

#include "common/os/shared_copy.hpp"
#include "common/protocol/worker_link.hpp"

namespace millrace::gpu_worker {

/// Gets the parts of keys that a device streams from the coordinator, which shares them among a node's workers.
class CopyRequests {
public:
    explicit CopyRequests(protocol::WorkerLink& link) : link_(link) {}

    /// As a `SharedCopySource`. It waits for an order, so it is not for the message loop's thread.
    SharedCopy obtain(const protocol::CopyId& id, const FillCopy& fill);

    void grant(const protocol::OpenCopy& order, Descriptor file);
    void refuse(const protocol::RefuseCopy& order);

private:
    struct Answer {
        std::optional<protocol::Failure> refusal;
        Descriptor file;
        bool fill = false;
    };

    void answer(const protocol::CopyId& id, Answer given);

    protocol::WorkerLink& link_;
    std::mutex mutex_;
    std::map<protocol::CopyId, std::promise<Answer>> waiting_;
};

}  // namespace millrace::gpu_worker
