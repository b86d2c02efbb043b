#include "client/library/status.hpp"

#include <cstdio>

#include "client/link.hpp"
#include "common/protocol/types.hpp"

namespace millrace::library {
namespace {

/// Fixed, so that recording an error needs no memory. It holds two paths of the greatest length.
thread_local char last_error[9000];

millrace_status record(millrace_status status, const char* message) {
    std::snprintf(last_error, sizeof(last_error), "%s", message);
    return status;
}

millrace_status status_of(const protocol::Failure& failure) {
    using protocol::Reason;
    switch (failure.reason) {
        case Reason::restarted:
        case Reason::draining:
        case Reason::queue_full:
        case Reason::disk_full:
        case Reason::store_away:
            return MILLRACE_RETRY;
        case Reason::cancelled:
            return MILLRACE_CANCELLED;
        default:
            break;
    }
    switch (failure.fault) {
        case Fault::input:
            return MILLRACE_INVALID;
        case Fault::job:
            return MILLRACE_FAILED;
        case Fault::memory:
            return MILLRACE_NO_MEMORY;
        default:
            return MILLRACE_SYSTEM;
    }
}

}  // namespace

millrace_status record_current_error() noexcept {
    try {
        try {
            throw;
        } catch (const StatusError& error) {
            return record(error.status(), error.what());
        } catch (const client::ClusterAway& away) {
            return record(MILLRACE_RETRY, away.what());
        } catch (const std::exception&) {
            const auto failure = protocol::Failure::current("serving a call to libmillrace");
            return record(status_of(failure), failure.message.c_str());
        }
    } catch (...) {
        return record(MILLRACE_NO_MEMORY, "out of memory");
    }
}

}  // namespace millrace::library

const char* millrace_last_error() { return millrace::library::last_error; }
