#pragma once

#include <algorithm>
#include <cstring>

#include "client/client.hpp"
#include "client/library/status.hpp"

/// What C callers pass, checked and turned into our own types. Anything wrong is a `Fault::input`.
namespace millrace::library {

template <class T>
T* required(T* pointer, const char* name) {
    if (pointer == nullptr) fail(Fault::input, "`{}` is null", name);
    return pointer;
}

/// Checks the out-parameter for a new handle and sets it to null, so that it stays null if the call fails.
template <class Handle>
Handle*& cleared(Handle** place, const char* name) {
    return *required(place, name) = nullptr;
}

void check_struct_size(std::size_t size);

/// Fields that an older caller lacks read as zero. A newer caller's extra fields must be zero, or the call fails.
template <class Options>
Options read_options(const Options* given) {
    Options options{};
    if (given == nullptr) return options;
    check_struct_size(given->size);
    const std::size_t known = std::min(given->size, sizeof(options));
    std::memcpy(&options, given, known);
    const auto* bytes = reinterpret_cast<const unsigned char*>(given);
    if (std::any_of(bytes + known, bytes + given->size, [](unsigned char byte) { return byte != 0; })) {
        fail(Fault::input, "an option is set that libmillrace {} does not have", millrace_version());
    }
    return options;
}

/// Checks that an enumeration constant is between 0 and `last`.
int read_choice(std::int64_t value, int last, const char* name);
std::optional<protocol::Priority> read_priority(std::int64_t priority);
/// Messages use `role` for a descriptor or a buffer that has no name.
client::Input read_input(const millrace_input* input, const std::string& role);

}  // namespace millrace::library
