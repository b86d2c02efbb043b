#include "coordinator/state_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/base/printable.hpp"

namespace millrace::coordinator {

StateFolder::StateFolder(const std::filesystem::path& path)
    : root(path),
      database_path(path / "millrace.db"),
      inputs(path / "inputs"),
      circuits(path / "circuits"),
      derived(path / "derived") {
    if (::flock(root.descriptor().get(), LOCK_EX) != 0)
        fail_with_errno(Fault::system, "lock", printable(path.string()));
    // SQLite would make it readable by all, and gives its logs the same mode.
    if (!Descriptor(::open(database_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR))) {
        fail_with_errno(Fault::system, "open", printable(database_path));
    }
}

bool StateFolder::has_files() const {
    return !std::filesystem::is_empty(root.path() / "inputs") || !std::filesystem::is_empty(root.path() / "circuits");
}

}  // namespace millrace::coordinator
