#pragma once

#include <memory>
#include <mutex>

#include "common/os/heartbeat.hpp"
#include "common/protocol/address.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/client_messages.hpp"
#include "common/protocol/worker_messages.hpp"
#include "common/segment/partition_shape.hpp"
#include "common/timeline/mark.hpp"

namespace millrace::protocol {

/// A worker's two connections to its coordinator. A process has one, for its whole life.
class WorkerLink {
public:
    struct Delivery {
        Order order;
        std::vector<Descriptor> descriptors;
    };

    /// Enlists, without waiting for the answer. The process must have no other thread yet: from now on SIGTERM comes
    /// here, and becomes `Leaving`.
    WorkerLink(Address address, Role role);
    WorkerLink(const WorkerLink&) = delete;
    WorkerLink& operator=(const WorkerLink&) = delete;
    ~WorkerLink();

    /// Queues a report, from any thread. It leaves during `receive`.
    void send(Report report, std::vector<SharedDescriptor> descriptors = {});

    /// Sends what is queued now, during a long order. Not at the same time as `receive` or another `flush`.
    void flush() { send_queued(); }

    /// Waits for the next order. Empty once the coordinator is gone.
    std::optional<Delivery> receive();

    [[nodiscard]] Heartbeat& heartbeat() { return heartbeat_; }
    [[nodiscard]] bool is_private() const { return address_.is_private(); }

    /// These three are known once an order has come.
    [[nodiscard]] Epoch epoch() const { return welcome_.epoch; }
    [[nodiscard]] std::uint64_t segment_bytes() const { return welcome_.segment_bytes; }
    [[nodiscard]] SegmentTag tag_of(const TaskId& task) const { return segment_tag(welcome_.epoch, task); }

private:
    struct Dealer;
    struct Outgoing {
        Report report;
        std::vector<SharedDescriptor> descriptors;
    };

    bool join();
    void send_queued();
    bool take_stop_signal();

    Descriptor stop_signal_;
    bool leaving_ = false;
    Heartbeat heartbeat_;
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

/// A worker's TIMELINE lines about one task or key. If the process writes marks, each is written at once. The
/// coordinator gets them together, when this is dropped. It does nothing in a private cluster.
class Marks {
public:
    /// Every line's details begin with `details`, after the task's partition and attempt.
    Marks(WorkerLink& link, const std::optional<TaskId>& task, std::string_view details);
    Marks(const Marks&) = delete;
    Marks& operator=(const Marks&) = delete;
    ~Marks();

    [[nodiscard]] bool are_kept() const { return !link_.is_private(); }

    void add(std::string_view event, std::string_view details = {},
             timeline::Clock::time_point when = timeline::Clock::now());

private:
    WorkerLink& link_;
    std::string job_, details_;
    std::vector<std::string> lines_;
};

}  // namespace millrace::protocol
