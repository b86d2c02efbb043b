#include "coordinator/store/derived_keys.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <cstdio>

#include "common/base/error.hpp"
#include "common/base/printable.hpp"

namespace millrace::store {
namespace {

constexpr const char *draft_name = "draft", *untried_end = ".untried", *chosen_end = ".key",
                     *rejected_end = ".rejected";

Descriptor open_in_cache(const std::filesystem::path& path, int flags) {
    return Descriptor(::open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

}  // namespace

std::optional<DerivedKeys::File> DerivedKeys::open(const std::string& content) const {
    if (Descriptor file = open_in_cache(folder_ / (content + chosen_end), O_RDONLY)) return File{std::move(file), true};
    if (Descriptor file = open_in_cache(folder_ / (content + untried_end), O_RDONLY))
        return File{std::move(file), false};
    return std::nullopt;
}

bool DerivedKeys::was_rejected(const std::string& content) const {
    return ::access((folder_ / (content + rejected_end)).c_str(), F_OK) == 0;
}

Descriptor DerivedKeys::create_draft() const {
    ::mkdir(folder_.c_str(), S_IRWXU);
    erase_draft();
    Descriptor file = open_in_cache(folder_ / draft_name, O_RDWR | O_CREAT | O_EXCL);
    if (!file) fail_with_errno(Fault::system, "create a file in", printable(folder_.string()));
    return file;
}

void DerivedKeys::keep_draft(const std::string& content) const {
    if (::rename((folder_ / draft_name).c_str(), (folder_ / (content + untried_end)).c_str()) != 0)
        fail_with_errno(Fault::system, "keep a file in", printable(folder_.string()));
}

void DerivedKeys::erase_draft() const { ::unlink((folder_ / draft_name).c_str()); }

// If one of these fails, a key is only tried or derived once more.

void DerivedKeys::choose(const std::string& content) const {
    ::rename((folder_ / (content + untried_end)).c_str(), (folder_ / (content + chosen_end)).c_str());
}

void DerivedKeys::reject(const std::string& content) const {
    erase(content);
    open_in_cache(folder_ / (content + rejected_end), O_WRONLY | O_CREAT);
}

void DerivedKeys::forget_rejection(const std::string& content) const {
    ::unlink((folder_ / (content + rejected_end)).c_str());
}

void DerivedKeys::erase(const std::string& content) const {
    for (const char* end : {untried_end, chosen_end}) ::unlink((folder_ / (content + end)).c_str());
}

void DerivedKeys::erase_all_but(const std::set<std::string>& contents) const {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder_, error), end; !error && entry != end;
         entry.increment(error)) {
        if (entry->path().filename() != draft_name && !contents.contains(entry->path().stem()))
            ::unlink(entry->path().c_str());
    }
}

}  // namespace millrace::store
