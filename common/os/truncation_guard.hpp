#pragma once

#include <cstddef>
#include <span>

namespace millrace {

/// While it lives, a SIGBUS inside a file mapping replaces the rest of that mapping with zeros, and the
/// access goes on. Any other SIGBUS goes to the handler that was there before. Threads must not block the signal.
class TruncationGuard {
public:
    explicit TruncationGuard(std::span<const std::byte> mapping, bool is_writable = false);
    TruncationGuard(const TruncationGuard&) = delete;
    TruncationGuard& operator=(const TruncationGuard&) = delete;
    ~TruncationGuard();

    [[nodiscard]] bool tripped() const;

    struct Slot;

private:
    Slot* slot_;
};

}  // namespace millrace
