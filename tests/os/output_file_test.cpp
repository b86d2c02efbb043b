#include "common/os/output_file.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <csignal>
#include <set>
#include <thread>

#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {
namespace {
namespace fs = std::filesystem;
using Names = std::set<std::string>;

class OutputFileTest : public ::testing::Test {
protected:
    [[nodiscard]] Names names() const {
        Names found;
        for (const auto& entry : fs::directory_iterator(folder.path())) found.insert(entry.path().filename());
        return found;
    }

    static void publish(const std::string& path, std::string_view text) {
        OutputFile file(path);
        file.write(text);
        file.commit();
    }

    ScratchFolder folder;
};

TEST_F(OutputFileTest, AppearsOnlyWhenCommitted) {
    OutputFile file(folder / "proof");
    file.write("one ");
    file.write("two");
    EXPECT_FALSE(fs::exists(folder / "proof"));
    file.commit();
    EXPECT_EQ(names(), Names{"proof"});
    EXPECT_EQ(read_file(folder / "proof"), "one two");
}

TEST_F(OutputFileTest, LeavesNothingWhenDroppedOrKilled) {
    OutputFile(folder / "dropped").write("half");
    EXPECT_EQ(names(), Names{});
    if (!Descriptor(open(folder.path().c_str(), O_TMPFILE | O_WRONLY, S_IRUSR))) GTEST_SKIP() << "no O_TMPFILE here";
    const auto write_and_die = [&] {
        OutputFile file(folder / "killed");
        file.write("half");
        raise(SIGKILL);
    };
    EXPECT_EXIT(write_and_die(), ::testing::KilledBySignal(SIGKILL), "");
    EXPECT_EQ(names(), Names{});
}

TEST_F(OutputFileTest, ReplacesAFileAndKeepsItsPermissions) {
    write_file(folder / "proof", "a longer old text");
    const fs::perms private_mode = fs::perms::owner_read | fs::perms::owner_write;
    fs::permissions(folder / "proof", private_mode);
    publish(folder / "proof", "new");
    EXPECT_EQ(read_file(folder / "proof"), "new");
    EXPECT_EQ(fs::status(folder / "proof").permissions(), private_mode);
    EXPECT_EQ(names(), Names{"proof"});
}

TEST_F(OutputFileTest, TakesEveryOutputBackIfOneFails) {
    write_file(folder / "replaced", "old");
    OutputFile replaced(folder / "replaced"), fresh(folder / "fresh"), blocked(folder / "blocked");
    replaced.write("new");
    fs::create_directory(folder / "blocked");
    EXPECT_TRUE(fails_with(Fault::system, "blocked", [&] { OutputFile::commit_all({&replaced, &fresh, &blocked}); }));
    EXPECT_EQ(read_file(folder / "replaced"), "old");
    EXPECT_EQ(names(), (Names{"blocked", "replaced"}));
}

TEST_F(OutputFileTest, RefusesAnUnwritablePathBeforeAnyWork) {
    write_file(folder / "file", "x");
    fs::create_symlink("loop", folder / "loop");
    const auto opening = [](const std::string& path) { return [path] { const OutputFile file(path); }; };
    EXPECT_TRUE(fails_with(Fault::input, "directory does not exist", opening(folder / "absent/proof")));
    EXPECT_TRUE(fails_with(Fault::input, "it is a directory", opening(folder.path())));
    EXPECT_TRUE(fails_with(Fault::input, "Not a directory", opening(folder / "file/proof")));
    EXPECT_TRUE(fails_with(Fault::input, "too long", opening(folder / std::string(300, 'n'))));
    EXPECT_TRUE(fails_with(Fault::input, "symbolic links", opening(folder / "loop")));
    EXPECT_TRUE(fails_with(Fault::input, "empty", opening("")));
}

TEST_F(OutputFileTest, WritesThroughALinkEvenToAFileThatDoesNotExistYet) {
    fs::create_symlink("target", folder / "link");
    for (const char* text : {"first", "second"}) {
        publish(folder / "link", text);
        EXPECT_TRUE(fs::is_symlink(folder / "link"));
        EXPECT_EQ(read_file(folder / "target"), text);
    }
}

TEST_F(OutputFileTest, RefusesToOverwriteAnInputOrAnotherOutput) {
    write_file(folder / "key", "precious");
    fs::create_symlink("key", folder / "link");
    const FileStamp input = MappedFile(folder / "key").stamp();
    const OutputFile direct(folder / "key"), linked(folder / "link"), other(folder / "other");
    EXPECT_TRUE(fails_with(Fault::input, "is an input", [&] { linked.check_distinct_from(input); }));
    EXPECT_TRUE(fails_with(Fault::input, "same file", [&] { linked.check_distinct_from(direct); }));
    EXPECT_NO_THROW(other.check_distinct_from(input));
    EXPECT_NO_THROW(other.check_distinct_from(direct));
}

TEST_F(OutputFileTest, AppendsToAnInheritedDescriptorAsTheShellOpenedIt) {
    write_file(folder / "log", "before ");
    const Descriptor log(open((folder / "log").c_str(), O_WRONLY | O_APPEND));
    publish("/dev/fd/" + std::to_string(log.get()), "after");
    EXPECT_EQ(read_file(folder / "log"), "before after");
}

TEST_F(OutputFileTest, FeedsTwoFifosThatAreReadOneAfterTheOther) {
    for (const char* name : {"proof", "public"}) ASSERT_EQ(mkfifo((folder / name).c_str(), S_IRWXU), 0);
    OutputFile proof(folder / "proof"), publics(folder / "public");
    proof.write("p");
    publics.write("q");
    const std::jthread writer([&] { OutputFile::commit_all({&proof, &publics}); });
    EXPECT_EQ(read_file(folder / "proof"), "p");
    EXPECT_EQ(read_file(folder / "public"), "q");
    EXPECT_TRUE(fs::is_fifo(folder / "proof"));
}

TEST_F(OutputFileTest, LeavesTheOldFileUnlessTheNewOneHasReachedTheDisk) {
    publish(folder / "proof", "old");
    std::jthread([&] {
        // For this thread alone, the disk fails.
        std::array<sock_filter, 4> steps{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fdatasync, 0, 1),
                                          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EIO),
                                          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
        const sock_fprog filter{steps.size(), steps.data()};
        ASSERT_EQ(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        ASSERT_EQ(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
        EXPECT_TRUE(fails_with(Fault::system, "Input/output error", [&] { publish(folder / "proof", "new"); }));
    }).join();
    EXPECT_EQ(read_file(folder / "proof"), "old");
    EXPECT_EQ(names(), Names{"proof"});
}

}  // namespace
}  // namespace millrace::testing
