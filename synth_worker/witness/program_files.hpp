#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "common/os/mapped_file.hpp"

namespace millrace::witness {

/// A witness program as it was added. It runs from its own path while that is still the same program, with the same
/// PROGRAM.dat. Otherwise the cluster's copies run, in a folder of links that looks like the original's.
class ProgramFiles {
public:
    /// `path` must be absolute.
    ProgramFiles(std::filesystem::path path, MappedFile program, std::optional<MappedFile> data);

    /// Decides where the next run will be. An original is read only if it has been touched since the last call.
    void look_at_original();
    /// Ends the message about a failure, if the original is hidden or gone. Otherwise empty.
    [[nodiscard]] std::string why_neighbours_are_missing() const;

    /// What to run. Dropping it removes any folder that was made for it.
    class Launch {
    public:
        /// The program must get `descriptors` under the numbers from `first_descriptor` on.
        Launch(const ProgramFiles& files, int first_descriptor);
        Launch(const Launch&) = delete;
        Launch& operator=(const Launch&) = delete;
        ~Launch();

        std::filesystem::path program;
        std::vector<int> descriptors;

    private:
        std::filesystem::path folder_;
        Descriptor executable_;
    };

    [[nodiscard]] const MappedFile& program() const { return program_.copy; }

private:
    struct File {
        MappedFile copy;
        /// The original's stamp when it last matched the copy.
        FileStamp same_stamp;

        bool is_at(const std::string& path);
    };

    std::filesystem::path path_;
    File program_;
    std::optional<File> data_;
    bool runs_in_place_ = true;
};

}  // namespace millrace::witness
