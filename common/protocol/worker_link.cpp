#include "common/protocol/worker_link.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <zmq.hpp>

#include "common/os/service_manager.hpp"
#include "common/protocol/codec.hpp"

namespace millrace::protocol {
namespace {

Descriptor divert_stop_signal() {
    sigset_t signals;
    ::sigemptyset(&signals);
    ::sigaddset(&signals, SIGTERM);
    Descriptor descriptor(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!descriptor) fail_with_errno(Fault::system, "watch", "signals");
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    return descriptor;
}

}  // namespace

struct WorkerLink::Dealer {
    explicit Dealer(SocketName where) : name(std::move(where)) {}

    SocketName name;
    zmq::context_t context{1, 4};
    zmq::socket_t socket{context, zmq::socket_type::dealer};
};

WorkerLink::WorkerLink(Address address, Role role)
    : stop_signal_(divert_stop_signal()),
      address_(std::move(address)),
      channel_(address_.connect()),
      wake_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!wake_) fail_with_errno(Fault::system, "create", "an eventfd");
    // The coordinator takes the socket's closing for the worker's exit, so only the exit may close it.
    static_cast<void>(channel_.socket().duplicate().release());
    channel_.send(encode(Request{Enlist{role}}), {share(heartbeat_.beats().duplicate())});
}

WorkerLink::~WorkerLink() = default;

bool WorkerLink::join() {
    auto dealer = std::make_unique<Dealer>(address_.socket_name(SocketKind::orders));
    std::optional<Frame> frame;
    while (!(frame = channel_.try_receive())) {
        // A worker that was never welcomed has nothing to finish.
        if (channel_.closed() || take_stop_signal()) return false;
        std::array<pollfd, 2> entries{{{channel_.socket().get(), POLLIN, 0}, {stop_signal_.get(), POLLIN, 0}}};
        ::poll(entries.data(), entries.size(), -1);
    }
    const auto reply = decode<Reply>(frame->bytes);
    if (const auto* failure = std::get_if<Failure>(&reply)) failure->raise();
    welcome_ = std::get<Welcome>(reply);

    dealer->socket.set(zmq::sockopt::routing_id, welcome_.token);
    dealer->socket.set(zmq::sockopt::linger, 0);
    // The scheduler's credit bounds both queues, so ZeroMQ need never drop or block.
    dealer->socket.set(zmq::sockopt::sndhwm, 0);
    dealer->socket.set(zmq::sockopt::rcvhwm, 0);
    dealer->socket.connect("ipc://" + dealer->name.name);
    dealer_ = std::move(dealer);
    send_queued();
    notify_service_manager("READY=1\nSTATUS=Serving the coordinator");
    return true;
}

bool WorkerLink::take_stop_signal() {
    signalfd_siginfo signal{};
    return ::read(stop_signal_.get(), &signal, sizeof(signal)) == sizeof(signal);
}

void WorkerLink::send(Report report, std::vector<SharedDescriptor> descriptors) {
    {
        const std::lock_guard lock(mutex_);
        outbox_.push_back({std::move(report), std::move(descriptors)});
    }
    ::eventfd_write(wake_.get(), 1);
}

void WorkerLink::send_queued() {
    eventfd_t ignored = 0;
    ::eventfd_read(wake_.get(), &ignored);
    std::vector<Outgoing> queued;
    {
        const std::lock_guard lock(mutex_);
        queued.swap(outbox_);
    }
    for (Outgoing& outgoing : queued) {
        const auto count = static_cast<std::uint32_t>(outgoing.descriptors.size());
        if (count != 0) channel_.send({}, std::move(outgoing.descriptors));
        const Addressed<Report> message{welcome_.epoch, count, std::move(outgoing.report)};
        dealer_->socket.send(zmq::buffer(encode(message)), zmq::send_flags::dontwait);
    }
}

std::optional<WorkerLink::Delivery> WorkerLink::receive() {
    if (!dealer_ && !join()) return std::nullopt;
    for (;;) {
        if (take_stop_signal() && !std::exchange(leaving_, true)) {
            notify_service_manager("STOPPING=1\nSTATUS=Finishing its work");
            // Send this ahead of any report that would earn the worker more work.
            const std::lock_guard lock(mutex_);
            outbox_.insert(outbox_.begin(), {Leaving{}, {}});
        }
        send_queued();
        while (auto frame = channel_.try_receive()) early_frames_.push_back(std::move(*frame));
        if (channel_.closed()) return std::nullopt;

        if (zmq::message_t bytes; dealer_->socket.recv(bytes, zmq::recv_flags::dontwait)) {
            auto addressed = decode<Addressed<Order>>(bytes.to_string_view());
            if (addressed.epoch != welcome_.epoch) continue;
            if (addressed.descriptors == 0) return Delivery{std::move(addressed.message), {}};
            if (early_frames_.empty()) {
                auto frame = channel_.receive();
                if (!frame) return std::nullopt;
                early_frames_.push_back(std::move(*frame));
            }
            Delivery delivery{std::move(addressed.message), std::move(early_frames_.front().descriptors)};
            early_frames_.pop_front();
            return delivery;
        }

        std::array<zmq_pollitem_t, 4> items{{{dealer_->socket.handle(), 0, ZMQ_POLLIN, 0},
                                             {nullptr, channel_.socket().get(), ZMQ_POLLIN, 0},
                                             {nullptr, stop_signal_.get(), ZMQ_POLLIN, 0},
                                             {nullptr, wake_.get(), ZMQ_POLLIN, 0}}};
        if (::zmq_poll(items.data(), items.size(), -1) < 0 && errno != EINTR) throw zmq::error_t();
    }
}

Marks::Marks(WorkerLink& link, const std::optional<TaskId>& task, std::string_view details)
    : link_(link), job_(timeline::no_job), details_(details) {
    if (!task) return;
    job_ = public_job_id(link.epoch(), task->job);
    details_ = fmt::format("partition={},attempt={},{}", task->partition, task->attempt, details);
}

Marks::~Marks() {
    if (!lines_.empty()) link_.send(Marked{std::move(lines_)});
}

void Marks::add(std::string_view event, std::string_view details, timeline::Clock::time_point when) {
    if (!are_kept()) return;
    lines_.push_back(
        timeline::mark(event, job_, fmt::format("{}{}{}", details_, details.empty() ? "" : ",", details), when));
}

}  // namespace millrace::protocol
