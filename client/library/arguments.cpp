#include "client/library/arguments.hpp"

#include <fcntl.h>

#include "common/base/printable.hpp"
#include "common/os/shared_memory.hpp"

namespace millrace::library {
namespace {

Descriptor copy_to_memory_file(const millrace_input& input, const std::string& name) {
    if (input.bytes == nullptr || input.size_bytes == 0) fail(Fault::input, "{} is empty", printable(name));
    Descriptor file = create_memory_file("millrace-input");
    if (!write_fully(file.get(), {static_cast<const std::byte*>(input.bytes), input.size_bytes})) {
        fail_with_errno(Fault::memory, "find memory for", printable(name));
    }
    freeze_memory_file(file);
    return file;
}

}  // namespace

void check_struct_size(std::size_t size) {
    constexpr std::size_t max_struct_bytes = 4096;
    if (size < sizeof(size) || size > max_struct_bytes || size % sizeof(size) != 0) {
        fail(Fault::input, "a struct's `size` is {}. Set it to the struct's sizeof", size);
    }
}

int read_choice(std::int64_t value, int last, const char* name) {
    if (value < 0 || value > last) fail(Fault::input, "`{}` is {}, but must be from 0 to {}", name, value, last);
    return static_cast<int>(value);
}

std::optional<protocol::Priority> read_priority(std::int64_t priority) {
    if (read_choice(priority, MILLRACE_PRIORITY_CRITICAL, "priority") == MILLRACE_PRIORITY_DEFAULT) return std::nullopt;
    return static_cast<protocol::Priority>(priority - MILLRACE_PRIORITY_LOW);
}

client::Input read_input(const millrace_input* input, const std::string& role) {
    const int kind = read_choice(required(input, role.c_str())->kind, MILLRACE_INPUT_BUFFER, "kind");
    if (kind == MILLRACE_INPUT_PATH) return client::Input::open(required(input->name, "name"));
    const std::string name = input->name != nullptr ? input->name : role;
    if (kind == MILLRACE_INPUT_BUFFER) return {protocol::share(copy_to_memory_file(*input, name)), name};
    if (::fcntl(input->descriptor, F_GETFD) < 0) fail_with_errno(Fault::input, "read", printable(name));
    return {protocol::share(Descriptor::duplicate_of(input->descriptor)), name};
}

}  // namespace millrace::library
