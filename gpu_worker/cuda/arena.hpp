#pragma once

#include <deque>
#include <string>

#include "gpu_worker/cuda/runtime.hpp"

namespace millrace::cuda {

/// An array in an `Arena`. It has an address from the arena's `allocate` until the arena's end.
template <class T>
class DeviceArray {
public:
    DeviceArray() = default;
    explicit DeviceArray(void* const& address) : address_(&address) {}

    [[nodiscard]] T* data() const { return static_cast<T*>(*address_); }

private:
    void* const* address_ = nullptr;
};

/// All of a key's device memory: planned first, so that a refusal can give the total, then allocated once. Each array
/// is an allocation of its own, so that memory checkers see where it ends.
class Arena {
public:
    template <class T>
    DeviceArray<T> plan(std::uint64_t count) {
        arrays_.push_back({count * sizeof(T), nullptr, nullptr});
        return DeviceArray<T>(arrays_.back().address);
    }

    [[nodiscard]] std::uint64_t planned_bytes() const;

    /// Throws `Fault::memory` with the numbers, holding nothing. `purpose` is the subject of "... needs".
    void allocate(const std::string& purpose);

    /// Instead of `allocate`: lays the arrays over `overlay_bytes()` of another's memory, from a multiple of 32 on.
    void overlay(void* memory);
    [[nodiscard]] std::uint64_t overlay_bytes() const;

private:
    struct Array {
        std::uint64_t bytes;
        void* address;
        Owned<void*, cudaFree> memory;
    };

    std::deque<Array> arrays_;
};

}  // namespace millrace::cuda
