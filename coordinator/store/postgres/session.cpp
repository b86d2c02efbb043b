#include "coordinator/store/postgres/session.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <condition_variable>

namespace millrace::store::postgres {
namespace {

/// The pause between tries doubles, but stays under the shortest lease. A wrong setting is tried still less often,
/// since each try costs the server a process and a line in its log.
constexpr std::chrono::milliseconds first_pause(100), longest_pause(1000), misconfigured_pause(5000);

}  // namespace

Session::Session(Settings settings, Post post)
    : settings_(std::move(settings)), post_(std::move(post)), wake_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!wake_) fail_with_errno(Fault::system, "start", "the store's thread");
    thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

Session::~Session() {
    thread_.request_stop();
    wake();
}

void Session::wake() { ::eventfd_write(wake_.get(), 1); }

void Session::submit(Call call) {
    const std::lock_guard lock(mutex_);
    queue_.push_back({std::move(call), Clock::now() + settings_.patience});
    wake();
}

void Session::work(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
        pass_on_notifications();
        std::unique_lock lock(mutex_);
        if (!queue_.empty()) {
            const Pending pending = std::move(queue_.front());
            queue_.pop_front();
            lock.unlock();
            post_(run(pending, stop));
            continue;
        }
        lock.unlock();
        std::array<pollfd, 2> entries{
            {{wake_.get(), POLLIN, 0}, {connection_ ? connection_->socket() : -1, POLLIN, 0}}};
        ::poll(entries.data(), entries.size(), -1);
        eventfd_t ignored = 0;
        ::eventfd_read(wake_.get(), &ignored);
    }
}

Call::Answer Session::run(const Pending& pending, const std::stop_token& stop) {
    if (!connection_ && absence_.reason == protocol::Reason::cannot_start && Clock::now() < absent_at_ + pause_)
        return pending.call.fail(absence_);
    // Calls whose deadline passed while an earlier one waited do not each wait again.
    while (connection_ || (absent_at_ < pending.deadline && await_next_try(pending.deadline, stop))) {
        try {
            if (!connection_) settings_.on_connected(connection_.emplace(settings_.url, settings_.silence));
            Call::Answer answer = pending.call.work(*connection_);
            pause_ = {};
            return answer;
        } catch (const std::exception& error) {
            connection_.reset();
            Failure failure = Failure::current("using the store");
            const bool is_misconfigured = failure.reason == protocol::Reason::cannot_start;
            if ((failure.reason != protocol::Reason::store_away && !is_misconfigured) || stop.stop_requested())
                return pending.call.fail(std::move(failure));
            absence_ = std::move(failure);
            absent_at_ = Clock::now();
            pause_ = is_misconfigured ? misconfigured_pause : std::clamp(2 * pause_, first_pause, longest_pause);
            if (is_misconfigured) break;
        }
    }
    return pending.call.fail(absence_);
}

bool Session::await_next_try(Clock::time_point deadline, const std::stop_token& stop) const {
    const Clock::time_point due = absent_at_ + pause_;
    std::mutex unshared;
    std::unique_lock lock(unshared);
    std::condition_variable_any().wait_until(lock, stop, std::min(due, deadline), [] { return false; });
    return Clock::now() >= due;
}

void Session::pass_on_notifications() {
    if (!connection_) return;
    try {
        for (const std::string& payload : connection_->take_notifications()) settings_.on_notification(payload);
    } catch (const Error&) {
        connection_.reset();
    }
}

}  // namespace millrace::store::postgres
