#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "common/os/child_process.hpp"
#include "common/os/page.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {
namespace {

TEST(MappedFile, NamesTheCauseForAMissingOrEmptyFileADirectoryAndADevice) {
    const ScratchFolder folder;
    write_file(folder / "empty", "");
    const auto opening = [](const std::string& path) { return [path] { const MappedFile file(path); }; };
    EXPECT_TRUE(fails_with(Fault::input, "absent: No such file", opening(folder / "absent")));
    EXPECT_TRUE(fails_with(Fault::input, "empty is empty", opening(folder / "empty")));
    EXPECT_TRUE(fails_with(Fault::input, "is a directory", opening(folder.path())));
    EXPECT_TRUE(fails_with(Fault::input, "not a regular file", opening("/dev/zero")));
    EXPECT_TRUE(fails_with(Fault::input, "two\\x0alines", opening(folder / "two\nlines")));
}

TEST(MappedFile, ReadsAPipeToItsEnd) {
    const std::string content(300'000, 'p');
    Pipe pipe = Pipe::create();
    const std::jthread writer([&] {
        EXPECT_TRUE(write_fully(pipe.write_end.get(), std::as_bytes(std::span(content))));
        pipe.write_end.reset();
    });
    EXPECT_EQ(content_of(MappedFile("/dev/fd/" + std::to_string(pipe.read_end.get()))), content);
}

TEST(MappedFile, ReadsZerosAndReportsAChangeWhenTruncatedWhileMapped) {
    const ScratchFolder folder;
    write_file(folder / "key", std::string(5 * page_bytes, 'k'));
    const MappedFile file(folder / "key");
    EXPECT_FALSE(file.changed());
    std::filesystem::resize_file(folder / "key", page_bytes);
    EXPECT_EQ(content_of(file), std::string(page_bytes, 'k') + std::string(4 * page_bytes, '\0'));
    EXPECT_TRUE(fails_with(Fault::input, "key was changed", [&] { file.check_unchanged(); }));
}

TEST(MappedFile, KeepsItsContentWhenAnotherFileIsRenamedOverIt) {
    const ScratchFolder folder;
    write_file(folder / "key", "old");
    write_file(folder / "next", "new");
    const MappedFile file(folder / "key");
    std::filesystem::rename(folder / "next", folder / "key");
    EXPECT_EQ(content_of(file), "old");
    EXPECT_FALSE(file.changed());
    EXPECT_NE(MappedFile(folder / "key").stamp(), file.stamp());
}

TEST(MappedFile, LeavesABusErrorOutsideItsMappingsFatal) {
    const auto read_past_the_end = [] {
        const MappedFile guarded = file_with("guarded");
        const Descriptor empty = create_memory_file("empty");
        return *static_cast<volatile char*>(mmap(nullptr, page_bytes, PROT_READ, MAP_SHARED, empty.get(), 0));
    };
    EXPECT_DEATH(read_past_the_end(), "");
}

TEST(MappedFile, DropsOnlyItsOwnPagesAndCanReadThemAgain) {
    const std::string content(8 * page_bytes, 'c');
    const MappedFile file = file_with(content);
    const std::string elsewhere(8 * page_bytes, 'c');
    file.drop_pages(file.bytes().subspan(100));
    file.drop_pages(std::as_bytes(std::span(elsewhere)));
    EXPECT_EQ(content_of(file), content);
    EXPECT_EQ(elsewhere, content);
}

TEST(SharedMemory, GivesASegmentWhateverHugePagesTheHostHasLeft) {
    for (const std::uint64_t size_bytes : {std::uint64_t{4} << 20, (std::uint64_t{4} << 20) + page_bytes}) {
        for (const int node : {-1, 0, 900}) {
            const SharedMemory writer(SharedMemory::create_segment(size_bytes, node, true),
                                      SharedMemory::Access::read_write);
            writer.allocate_huge_if_offered();
            struct stat file {};
            ASSERT_EQ(::fstat(writer.descriptor().get(), &file), 0);
            EXPECT_GE(static_cast<std::uint64_t>(file.st_blocks) * 512, size_bytes);
            EXPECT_EQ(file.st_mode & 0777, 0600U);
            writer.writable_bytes().back() = std::byte{7};
            const SharedMemory reader(writer.descriptor().duplicate(), SharedMemory::Access::read_only);
            EXPECT_EQ(reader.bytes().size(), size_bytes);
            EXPECT_EQ(reader.bytes().back(), std::byte{7});
        }
    }
}

TEST(SharedMemory, ShowsAWritersBytesToAReaderEvenAfterItsPagesAreDropped) {
    const SharedMemory writer(SharedMemory::allocate("test", 3 * page_bytes), SharedMemory::Access::read_write);
    const SharedMemory reader(writer.descriptor().duplicate(), SharedMemory::Access::read_only);
    writer.writable_bytes().back() = std::byte{42};
    writer.drop_pages();
    ASSERT_EQ(reader.bytes().size(), 3 * page_bytes);
    EXPECT_EQ(reader.bytes().back(), std::byte{42});
}

TEST(SharedMemory, IsPrivateCannotBeResizedAndHasPagesOnlyOnceAllocated) {
    constexpr std::int64_t size_bytes = 4 << 20, stat_block_bytes = 512;
    const Descriptor file = SharedMemory::create("test", size_bytes);
    EXPECT_NE(ftruncate(file.get(), page_bytes), 0);
    EXPECT_NE(ftruncate(file.get(), 2 * size_bytes), 0);
    struct stat status {};
    ASSERT_EQ(fstat(file.get(), &status), 0);
    EXPECT_EQ(status.st_blocks, 0);
    EXPECT_EQ(status.st_mode & (S_IRWXG | S_IRWXO), 0U);
    SharedMemory::allocate_pages(file);
    ASSERT_EQ(fstat(file.get(), &status), 0);
    EXPECT_EQ(status.st_blocks * stat_block_bytes, size_bytes);
}

TEST(SharedMemory, RefusesMoreThanTheHostHasAndMemoryThatIsNotSealed) {
    EXPECT_TRUE(fails_with(Fault::memory, "the host has", [] { SharedMemory::allocate("test", 1ULL << 50); }));
    EXPECT_TRUE(fails_with(Fault::system, "not sealed", [] {
        const SharedMemory memory(create_memory_file("test"), SharedMemory::Access::read_only);
    }));
}

}  // namespace
}  // namespace millrace::testing
