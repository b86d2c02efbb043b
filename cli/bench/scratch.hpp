#pragma once

#include <sys/types.h>

#include <filesystem>

#include "common/os/descriptor.hpp"

namespace millrace {

/// A private temporary folder. A small process of its own removes it when this object goes or this process ends,
/// by whatever signal. Create it before any thread starts.
class Scratch {
public:
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }

private:
    std::filesystem::path path_;
    /// The remover waits for this end of a pipe to close.
    Descriptor lifeline_;
    pid_t remover_ = 0;
};

}  // namespace millrace
