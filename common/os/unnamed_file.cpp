#include "common/os/unnamed_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/printable.hpp"

namespace millrace {

Descriptor create_unnamed_file(const std::filesystem::path& folder) {
    Descriptor file(::open(folder.c_str(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (file) return file;
    std::string name = folder / "unnamed-XXXXXX";  // Not every file system has O_TMPFILE.
    file = Descriptor(::mkostemp(name.data(), O_CLOEXEC));
    if (!file) fail_with_errno(Fault::system, "create a file in", printable(folder.string()));
    ::unlink(name.c_str());
    return file;
}

}  // namespace millrace
