#pragma once

#include <sys/types.h>

#include <filesystem>
#include <span>
#include <string>

namespace millrace {

/// Takes a group's name or number. An unknown name is a `Fault::input`.
gid_t group_named(const std::string& name);
/// The same for a user.
uid_t user_named(const std::string& name);

/// Consults the host's account database, in which the user may have no entry.
bool user_in_group(uid_t user, gid_t group);

/// Gives the owner of `path` the permission bits `own` (0 to 7), these groups `shared`, and nobody else any. The owner
/// need not be in the groups, unless the file system has no access lists; then there can be only one.
void share_with_groups(const std::filesystem::path& path, unsigned own, unsigned shared, std::span<const gid_t> groups);

/// Whether the absolute path `folder` leads where root, this user or `owner` meant it to, and nobody could have
/// taken a name on the way by coming first, as anyone can in /tmp.
bool is_reserved_for(const std::filesystem::path& folder, uid_t owner);

}  // namespace millrace
