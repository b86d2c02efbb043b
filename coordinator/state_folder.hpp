#pragma once

#include "coordinator/store/derived_keys.hpp"
#include "coordinator/store/input_folder.hpp"
#include "coordinator/store/kept_files.hpp"

namespace millrace::coordinator {

/// All that a cluster keeps on disk. Only one coordinator has it open.
struct StateFolder {
    /// Waits for a coordinator that is still dying.
    explicit StateFolder(const std::filesystem::path& path);

    /// Whether it holds any job's input or circuit's file.
    [[nodiscard]] bool has_files() const;

    PrivateFolder root;
    std::string database_path;
    store::InputFolder inputs;
    store::KeptFiles circuits;
    store::DerivedKeys derived;
};

}  // namespace millrace::coordinator
