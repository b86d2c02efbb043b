#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace millrace {

/// From the kernel's random source, fit for secrets.
void fill_random(std::span<std::byte> bytes);

template <class T>
T random_value() {
    T value;
    fill_random(std::as_writable_bytes(std::span(&value, 1)));
    return value;
}

/// 128 random bits, in hexadecimal.
std::string random_token();

}  // namespace millrace
