#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace millrace {

/// Whose fault an error is. It decides the exit status, and whether a retry can help.
enum class Fault : std::uint8_t {
    input,     ///< Bad usage or a malformed file: exit status 2.
    job,       ///< Well-formed input that gives no valid proof, or a request that cannot be met: exit status 1.
    memory,    ///< The host or the device has too little memory. The worker is unharmed.
    device,    ///< The device failed. Only a new process recovers.
    system,    ///< Any other failure of the host.
    shortage,  ///< The host has no descriptor or process to spare just now. A later attempt may succeed.
};

/// An error for the user. Its message says what, where and what to do, and never holds a witness value.
class Error : public std::runtime_error {
public:
    Error(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}

    [[nodiscard]] Fault fault() const { return fault_; }

private:
    Fault fault_;
};

template <class... Args>
[[noreturn]] void fail(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
    throw Error(fault, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace millrace
