#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

namespace millrace {

/// An array of T at any address, such as a section of a mapped file. Elements are read by value.
template <class T>
class UnalignedSpan {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    UnalignedSpan() = default;
    UnalignedSpan(const std::byte* data, std::size_t count) : data_(data), count_(count) {}
    explicit UnalignedSpan(std::span<const T> values) : UnalignedSpan(std::as_bytes(values).data(), values.size()) {}

    [[nodiscard]] std::size_t size() const { return count_; }
    [[nodiscard]] bool empty() const { return count_ == 0; }
    [[nodiscard]] std::span<const std::byte> bytes() const { return {data_, count_ * sizeof(T)}; }

    [[nodiscard]] UnalignedSpan subspan(std::size_t first, std::size_t count) const {
        return {data_ + first * sizeof(T), count};
    }

    T operator[](std::size_t index) const {
        T value;
        std::memcpy(&value, data_ + index * sizeof(T), sizeof(T));
        return value;
    }

private:
    const std::byte* data_ = nullptr;
    std::size_t count_ = 0;
};

}  // namespace millrace
