#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace millrace {

/// Private, page-aligned memory, on huge pages where it is large and the host offers them.
class HostMemory {
public:
    /// Grows to at least `bytes`, losing the contents if it does. Throws `Fault::memory`.
    void* reserve(std::size_t bytes);

    /// What reserving so much takes from the host, in whole pages.
    static std::size_t footprint_bytes(std::size_t bytes);

private:
    struct Unmap {
        std::size_t bytes;
        void operator()(void* start) const;
    };

    std::unique_ptr<void, Unmap> mapping_{nullptr, Unmap{0}};
    void* start_ = nullptr;
    std::size_t capacity_ = 0;
};

/// An array of plain values that keeps its memory from one use to the next.
template <class T>
class HostBuffer {
public:
    /// Room for `count` elements, whose values are unspecified. Earlier spans may dangle.
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
    std::span<T> take(std::size_t count) { return {static_cast<T*>(memory_.reserve(count * sizeof(T))), count}; }

private:
    HostMemory memory_;
};

}  // namespace millrace
