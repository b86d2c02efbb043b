#include "coordinator/store/derived_keys.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <cstdio>

#include "common/base/error.hpp"
#include "common/base/printable.hpp"

namespace millrace::store {
namespace {

constexpr const char *draft_name = "draft", *key_end = ".key", *chosen_end = ".chosen", *rejected_end = ".rejected";

Descriptor open_in_cache(const std::filesystem::path& path, int flags) {
    return Descriptor(::open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

}  // namespace

Descriptor DerivedKeys::open(const std::string& content) const {
    return open_in_cache(folder_ / (content + key_end), O_RDONLY);
}

Descriptor DerivedKeys::create_draft() const {
    ::mkdir(folder_.c_str(), S_IRWXU);
    erase_draft();
    Descriptor file = open_in_cache(folder_ / draft_name, O_RDWR | O_CREAT | O_EXCL);
    if (!file) fail_with_errno(Fault::system, "create a file in", printable(folder_.string()));
    return file;
}

void DerivedKeys::keep_draft(const std::string& content) const {
    if (::rename((folder_ / draft_name).c_str(), (folder_ / (content + key_end)).c_str()) != 0)
        fail_with_errno(Fault::system, "keep a file in", printable(folder_.string()));
}

void DerivedKeys::erase_draft() const { ::unlink((folder_ / draft_name).c_str()); }

DerivedKeys::Verdict DerivedKeys::verdict(const std::string& content, const std::string& device) const {
    const auto has = [&](const char* end) {
        return ::access((folder_ / (content + '.' + device + end)).c_str(), F_OK) == 0;
    };
    return has(rejected_end) ? Verdict::rejected : has(chosen_end) ? Verdict::chosen : Verdict::none;
}

/// If this fails, the key is only tried once more.
void DerivedKeys::set_verdict(const std::string& content, const std::string& device, Verdict verdict) const {
    const auto path_of = [&](const char* end) { return folder_ / (content + '.' + device + end); };
    for (const char* end : {chosen_end, rejected_end}) ::unlink(path_of(end).c_str());
    if (verdict != Verdict::none)
        open_in_cache(path_of(verdict == Verdict::chosen ? chosen_end : rejected_end), O_WRONLY | O_CREAT);
}

void DerivedKeys::erase(const std::string& content) const { ::unlink((folder_ / (content + key_end)).c_str()); }

void DerivedKeys::erase_all_but(const std::set<std::string>& contents) const {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder_, error), end; !error && entry != end;
         entry.increment(error)) {
        const std::string name = entry->path().filename();
        if (name != draft_name && !contents.contains(name.substr(0, name.find('.')))) ::unlink(entry->path().c_str());
    }
}

}  // namespace millrace::store
