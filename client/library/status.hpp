#pragma once

#include <millrace/millrace.h>

#include "common/base/error.hpp"

namespace millrace::library {

/// An error with a C status that no `Fault` maps to.
class StatusError : public std::runtime_error {
public:
    StatusError(millrace_status status, const std::string& message) : std::runtime_error(message), status_(status) {}

    [[nodiscard]] millrace_status status() const { return status_; }

private:
    millrace_status status_;
};

/// Keeps the message of the exception that is being handled for `millrace_last_error`, and returns its status.
millrace_status record_current_error() noexcept;

template <class Body>
millrace_status guarded(const Body& body) noexcept {
    try {
        body();
        return MILLRACE_OK;
    } catch (...) {
        return record_current_error();
    }
}

}  // namespace millrace::library
