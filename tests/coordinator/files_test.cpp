#include <gmock/gmock.h>

#include "common/base/units.hpp"
#include "common/os/file_origin.hpp"
#include "common/os/host_memory.hpp"
#include "coordinator/store/digest.hpp"
#include "tests/support/cases.hpp"

namespace millrace::coordinator {
namespace {

namespace fs = std::filesystem;
using testing::write_file;

TEST(Digest, GivesThePublishedSha256OfAMillionLetters) {
    const testing::ScratchFolder scratch;
    write_file(scratch / "a", std::string(1'000'000, 'a'));
    EXPECT_EQ(store::sha256(MappedFile(scratch / "a")),
              "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

TEST(FileOrigin, HasChangedIfItsFileIsRewrittenOrReplacedButNotIfItIsGone) {
    const testing::ScratchFolder scratch;
    for (const char* name : {"rewritten", "replaced", "deleted", "left"}) write_file(scratch / name, "content");
    const auto origin = [&](const char* name) { return FileOrigin::of(open_input(scratch / name), scratch / name); };
    const FileOrigin rewritten = origin("rewritten"), replaced = origin("replaced"), deleted = origin("deleted");
    fs::resize_file(scratch / "rewritten", 3);
    write_file(scratch / "new", "other content");
    fs::rename(scratch / "new", scratch / "replaced");
    fs::remove(scratch / "deleted");

    EXPECT_TRUE(rewritten.has_changed());
    EXPECT_TRUE(replaced.has_changed());
    EXPECT_FALSE(deleted.has_changed());
    EXPECT_FALSE(origin("left").has_changed());
}

class HostMemory : public ::testing::Test {
protected:
    HostMemory() { put("proc/meminfo", "MemTotal: 16777216 kB\nMemAvailable:    8388608 kB\n"); }

    void put(const std::string& path, const std::string& content) {
        fs::create_directories((root_ / path).parent_path());
        write_file(root_ / path, content);
    }

    testing::ScratchFolder root_;
};

TEST_F(HostMemory, IsWhatTheHostHasAvailableIfNoCgroupLimitsIt) {
    put("proc/self/cgroup", "0::/a\n");
    put("sys/fs/cgroup/a/memory.max", "max\n");
    EXPECT_EQ(available_memory_bytes(root_.path()), 8 * gibibyte);
}

TEST_F(HostMemory, IsTheRoomUnderTheTightestAncestorNotCountingItsPageCache) {
    put("proc/self/cgroup", "0::/a/b\n");
    put("sys/fs/cgroup/a/b/memory.max", "5000\n");
    put("sys/fs/cgroup/a/memory.max", "4000\n");
    put("sys/fs/cgroup/a/memory.stat", "anon 300\nfile 3000\nshmem 200\n");
    EXPECT_EQ(available_memory_bytes(root_.path()), 3500U);
}

TEST_F(HostMemory, KnowsTheFirstVersionOfCgroupsInAContainer) {
    put("proc/self/cgroup", "5:cpu:/docker/x\n4:memory:/docker/x\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9000\n");
    put("sys/fs/cgroup/memory/memory.stat", "total_rss 1000\n");
    EXPECT_EQ(available_memory_bytes(root_.path()), 8000U);
}

}  // namespace
}  // namespace millrace::coordinator
