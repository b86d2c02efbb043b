#include "common/os/accounts.hpp"

#include <grp.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <set>
#include <vector>

#include "common/base/printable.hpp"
#include "common/os/descriptor.hpp"

namespace millrace {
namespace {

namespace fs = std::filesystem;

/// The kernel's own limit.
constexpr unsigned max_links = 40;

/// In the kernel's form, which wants the entries in this order.
std::string access_list(unsigned own, unsigned shared, const std::set<gid_t>& groups) {
    const posix_acl_xattr_header header{POSIX_ACL_XATTR_VERSION};
    std::string bytes(reinterpret_cast<const char*>(&header), sizeof(header));
    const auto add = [&](std::uint16_t tag, unsigned bits, std::uint32_t id = ACL_UNDEFINED_ID) {
        const posix_acl_xattr_entry entry{tag, static_cast<std::uint16_t>(bits), id};
        bytes.append(reinterpret_cast<const char*>(&entry), sizeof(entry));
    };
    add(ACL_USER_OBJ, own);
    add(ACL_GROUP_OBJ, 0);
    for (const gid_t group : groups) add(ACL_GROUP, shared, group);
    if (!groups.empty()) add(ACL_MASK, shared);
    add(ACL_OTHER, 0);
    return bytes;
}

bool is_reserved_within(const fs::path& folder, uid_t owner, unsigned& links) {
    fs::path path;
    bool parent_is_shared = false;
    for (const fs::path& name : folder) {
        path /= name;
        struct stat status {};
        if (::lstat(path.c_str(), &status) != 0) return false;
        const bool trusted = status.st_uid == 0 || status.st_uid == ::geteuid();
        if (!trusted && (parent_is_shared || status.st_uid != owner)) return false;
        if (S_ISLNK(status.st_mode)) {
            std::error_code error;
            const fs::path target = path.parent_path() / fs::read_symlink(path, error);
            if (error || ++links > max_links || !is_reserved_within(target, owner, links)) return false;
            if (::stat(path.c_str(), &status) != 0) return false;
        }
        parent_is_shared = (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
        // Without the sticky bit, any writer can put something else in the next name's place.
        if (parent_is_shared && (status.st_mode & S_ISVTX) == 0) return false;
    }
    return !parent_is_shared;
}

}  // namespace

gid_t group_named(const std::string& name) {
    group entry{}, *found = nullptr;
    std::vector<char> text(4096);
    int error = 0;
    while ((error = ::getgrnam_r(name.c_str(), &entry, text.data(), text.size(), &found)) == ERANGE) {
        text.resize(text.size() * 2);
    }
    if (found != nullptr) return found->gr_gid;
    gid_t number = 0;
    const auto parsed = std::from_chars(name.data(), name.data() + name.size(), number);
    if (parsed.ec == std::errc{} && parsed.ptr == name.data() + name.size() && number != gid_t(-1)) return number;
    if (error != 0) fail(Fault::input, "cannot look up the group '{}': {}", printable(name), std::strerror(error));
    fail(Fault::input, "this host has no group '{}'. Create it with groupadd, or name another", printable(name));
}

uid_t user_named(const std::string& name) {
    passwd entry{}, *found = nullptr;
    std::vector<char> text(4096);
    while (::getpwnam_r(name.c_str(), &entry, text.data(), text.size(), &found) == ERANGE) text.resize(text.size() * 2);
    if (found != nullptr) return found->pw_uid;
    uid_t number = 0;
    const auto parsed = std::from_chars(name.data(), name.data() + name.size(), number);
    if (parsed.ec == std::errc{} && parsed.ptr == name.data() + name.size()) return number;
    fail(Fault::input, "this host has no user '{}'. Name another, or give its number", printable(name));
}

bool user_in_group(uid_t user, gid_t group) {
    passwd entry{}, *found = nullptr;
    std::vector<char> text(4096);
    while (::getpwuid_r(user, &entry, text.data(), text.size(), &found) == ERANGE) text.resize(text.size() * 2);
    if (found == nullptr) return false;
    std::vector<gid_t> groups(32);
    int count = static_cast<int>(groups.size());
    while (::getgrouplist(entry.pw_name, entry.pw_gid, groups.data(), &count) < 0) groups.resize(count);
    return std::count(groups.begin(), groups.begin() + count, group) > 0;
}

void share_with_groups(const fs::path& path, unsigned own, unsigned shared, std::span<const gid_t> groups) {
    const std::set<gid_t> distinct(groups.begin(), groups.end());
    const std::string list = access_list(own, shared, distinct), name = printable(path.string());
    if (::setxattr(path.c_str(), "system.posix_acl_access", list.data(), list.size(), 0) == 0) return;

    if (distinct.size() > 1 || (!distinct.empty() && ::chown(path.c_str(), -1, groups.front()) != 0)) {
        fail(Fault::input,
             "cannot give access to {}: its file system has no access lists, so only one group can have it, and the "
             "cluster's user must be a member. Name one such group, or choose another MILLRACE_DIR",
             name);
    }
    if (::chmod(path.c_str(), own << 6 | (distinct.empty() ? 0 : shared << 3)) != 0) {
        fail_with_errno(Fault::system, "protect", name);
    }
}

bool is_reserved_for(const fs::path& folder, uid_t owner) {
    unsigned links = 0;
    return folder.is_absolute() && is_reserved_within(folder, owner, links);
}

}  // namespace millrace
