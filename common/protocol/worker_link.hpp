#pragma once

#include <memory>
#include <mutex>

#include "common/protocol/address.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/client_messages.hpp"
#include "common/protocol/worker_messages.hpp"
#include "common/segment/partition_shape.hpp"

namespace millrace::protocol {

/// A worker's two connections to its coordinator. A process has one, for its whole life.
class WorkerLink {
public:
    struct Delivery {
        Order order;
        std::vector<Descriptor> descriptors;
    };

    /// Enlists, without waiting for the answer.
    WorkerLink(Address address, Role role);
    WorkerLink(const WorkerLink&) = delete;
    WorkerLink& operator=(const WorkerLink&) = delete;
    ~WorkerLink();

    /// Queues a report, from any thread. It leaves during `receive`.
    void send(Report report, SharedDescriptor descriptor = nullptr);

    /// Waits for the next order. Empty once the coordinator is gone.
    std::optional<Delivery> receive();

    /// These two are known once an order has come.
    [[nodiscard]] std::uint64_t segment_bytes() const { return welcome_.segment_bytes; }
    [[nodiscard]] SegmentTag tag_of(const TaskId& task) const {
        return {welcome_.epoch, task.job * max_partitions + task.partition, task.attempt};
    }

private:
    struct Dealer;
    struct Outgoing {
        Report report;
        SharedDescriptor descriptor;
    };

    bool join();
    void send_queued();

    Address address_;
    Channel channel_;
    Welcome welcome_;
    std::unique_ptr<Dealer> dealer_;
    /// Batches of descriptors that came ahead of their orders.
    std::deque<Frame> early_frames_;

    Descriptor wake_;
    std::mutex mutex_;
    std::vector<Outgoing> outbox_;
};

}  // namespace millrace::protocol
