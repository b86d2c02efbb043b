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
    explicit DeviceArray(const Owned<void*, cudaFree>& memory) : memory_(&memory) {}

    [[nodiscard]] T* data() const { return static_cast<T*>(memory_->get()); }

private:
    const Owned<void*, cudaFree>* memory_ = nullptr;
};

/// All of a key's device memory: planned first, so that a refusal can give the total, then allocated once. Each array
/// is an allocation of its own, so that memory checkers see where it ends.
class Arena {
public:
    template <class T>
    DeviceArray<T> plan(std::uint64_t count) {
        arrays_.push_back({count * sizeof(T), nullptr});
        return DeviceArray<T>(arrays_.back().memory);
    }

    [[nodiscard]] std::uint64_t planned_bytes() const;

    /// Throws `Fault::memory` with the numbers, holding nothing. `purpose` is the subject of "... needs".
    void allocate(const std::string& purpose);

private:
    struct Array {
        std::uint64_t bytes;
        Owned<void*, cudaFree> memory;
    };

    std::deque<Array> arrays_;
};

}  // namespace millrace::cuda
