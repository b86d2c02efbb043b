#include "synth_worker/witness/program_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/os/sandbox.hpp"
#include "common/os/shared_memory.hpp"

namespace millrace::witness {

namespace fs = std::filesystem;

ProgramFiles::ProgramFiles(fs::path path, MappedFile program, std::optional<MappedFile> data)
    : path_(std::move(path)), program_{std::move(program)} {
    if (!path_.is_absolute()) fail(Fault::input, "the witness program {} needs an absolute path", program_.copy.name());
    if (data) data_ = File{std::move(*data)};
}

bool ProgramFiles::File::is_at(const std::string& path) {
    Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file) return false;
    const FileStamp stamp = FileStamp::of(file);
    if (stamp == same_stamp) return true;
    if (stamp.size_bytes != copy.bytes().size()) return false;
    const MappedFile original(std::move(file), path);
    if (!std::equal(copy.bytes().begin(), copy.bytes().end(), original.bytes().begin(), original.bytes().end()))
        return false;
    same_stamp = stamp;
    return true;
}

void ProgramFiles::look_at_original() {
    runs_in_place_ = ::access(path_.c_str(), X_OK) == 0 && program_.is_at(path_) &&
                     (!data_ || data_->is_at(path_.string() + ".dat"));
}

std::string ProgramFiles::why_neighbours_are_missing() const {
    if (::access(path_.c_str(), F_OK) == 0) return "";
    return fmt::format(". The cluster cannot see that path, so it ran its copy without the files that lie beside it{}",
                       sandbox_hint(path_));
}

ProgramFiles::Launch::Launch(const ProgramFiles& files, int first_descriptor) : program(files.path_) {
    if (files.runs_in_place_) return;
    // The cluster's folder may be on a file system that runs no programs.
    executable_ = create_memory_file("millrace-program");
    if (!write_fully(executable_.get(), files.program_.copy.bytes()) ||
        ::fchmod(executable_.get(), S_IRUSR | S_IXUSR) != 0)
        fail_with_errno(Fault::memory, "copy", files.program_.copy.name());
    std::string folder = fs::temp_directory_path() / "millrace-program-XXXXXX";
    if (::mkdtemp(folder.data()) == nullptr)
        fail_with_errno(Fault::system, "make a folder for", files.program_.copy.name());
    folder_ = folder;
    program = folder_ / files.path_.filename();

    const auto link_to = [&](const Descriptor& file, const fs::path& name) {
        fs::create_symlink(fmt::format("/proc/self/fd/{}", first_descriptor + descriptors.size()), name);
        descriptors.push_back(file.get());
    };
    link_to(executable_, program);
    if (files.data_) link_to(files.data_->copy.descriptor(), program.string() + ".dat");
    std::error_code error, is_taken;
    for (fs::directory_iterator entry(files.path_.parent_path(), error), end; !error && entry != end;
         entry.increment(error))
        fs::create_symlink(entry->path(), folder_ / entry->path().filename(), is_taken);
}

ProgramFiles::Launch::~Launch() {
    if (std::error_code ignored; !folder_.empty()) fs::remove_all(folder_, ignored);
}

}  // namespace millrace::witness
