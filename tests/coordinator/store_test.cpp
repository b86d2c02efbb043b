#include <gmock/gmock.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include <future>

#include "coordinator/store/digest.hpp"
#include "coordinator/store/input_folder.hpp"
#include "coordinator/store/kept_files.hpp"
#include "coordinator/store/sqlite/sqlite_database.hpp"
#include "coordinator/store/sqlite/sqlite_store.hpp"
#include "tests/coordinator/ask.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"

namespace millrace::store {
namespace {

namespace fs = std::filesystem;
using namespace protocol;
using testing::fails_with, testing::file_with;

class Stores : public ::testing::Test {
protected:
    Snapshot reopen() {
        store_.reset();
        store_ = open_sqlite_store(path_, run_at_once);
        return store_->load();
    }

    testing::ScratchFolder scratch_;
    std::string path_ = scratch_ / "millrace.db";
    std::unique_ptr<Store> store_;
    const std::uint64_t identity_ = reopen().identity;
};

TEST_F(Stores, GiveBackUnfinishedJobsWithTheirProvedPartitions) {
    ask<Nothing>(store_, &Store::put_circuit,
                 StoredCircuit{.id = 1, .name = "a", .key = {"k", "kept", "hash"}, .source = StoredFile{"w", "", ""}});
    const JobId id =
        ask<Admitted>(store_, &Store::add_job,
                      StoredJob{.user = token_user | 5, .circuit = 1, .deadline_ms = 77, .input_names = {"3:a'\n", ""}})
            .id;
    ask<Nothing>(store_, &Store::put_partition, id, 1U,
                 protocol::PartitionResult{{.bytes = {1, 0, 2}, .publics = {Scalar{9}}}});
    ask<Nothing>(store_, &Store::erase_circuit, CircuitId{1});

    const Snapshot snapshot = reopen();
    EXPECT_EQ(snapshot.identity, identity_);
    ASSERT_EQ(snapshot.circuits.size(), 1U) << "a circuit stays while it has a job";
    EXPECT_TRUE(snapshot.circuits[0].key.kept_name == "kept" && snapshot.circuits[0].source &&
                !snapshot.circuits[0].r1cs);
    const StoredJob& job = snapshot.jobs.at(0);
    EXPECT_TRUE(job.user == (token_user | 5) && job.deadline_ms == 77 && job.proved.size() == 1);
    EXPECT_THAT(job.input_names, ::testing::ElementsAre("3:a'\n", ""));
    EXPECT_THAT(job.proved.at(1).proof.bytes, ::testing::ElementsAre(1, 0, 2));
}

TEST_F(Stores, RefuseALaterReleasesFileAnotherProgramsAndADamagedOne) {
    store_.reset();
    SqliteDatabase(path_).script("PRAGMA user_version = 99");
    EXPECT_TRUE(fails_with(Fault::input, "from a later release", [&] { reopen(); }));
    path_ = scratch_ / "other.db";
    SqliteDatabase(path_).script("CREATE TABLE jobs (a)");
    EXPECT_TRUE(fails_with(Fault::input, "is not Millrace's database", [&] { reopen(); }));
    testing::write_file(path_, std::string(5000, 'x'));
    EXPECT_TRUE(fails_with(Fault::system, "Restore it from a backup", [&] { reopen(); }));
}

TEST_F(Stores, ForgetAProvedPartitionThatWasDamagedSoThatItIsProvedAgain) {
    const JobId id = ask<Admitted>(store_, &Store::add_job, StoredJob{.input_names = {"a", "b"}}).id;
    ask<Nothing>(store_, &Store::put_partition, id, 0U, protocol::PartitionResult{{.bytes = {1}}});
    SqliteDatabase(path_).script("UPDATE partitions SET proof = x'03'");
    EXPECT_TRUE(reopen().jobs.at(0).proved.empty());
    ask<Nothing>(store_, &Store::put_partition, id, 0U, protocol::PartitionResult{{.bytes = {1}}});
    EXPECT_EQ(reopen().jobs.at(0).proved.size(), 1U);
}

TEST_F(Stores, RefuseADatabaseThatLostItsLogUntilTheCountIsDeleted) {
    const auto copy_without_log = [&](const std::string& name) {
        for (const char* suffix : {"", "-commits"})
            fs::copy_file(scratch_ / "millrace.db" += suffix, scratch_ / name += suffix);
        return scratch_ / name;
    };
    const auto add_job = [&] { ask<Admitted>(store_, &Store::add_job, StoredJob{.input_names = {"a"}}); };
    add_job();
    ask<Nothing>(store_, &Store::settle);
    const fs::path settled = copy_without_log("settled.db");
    add_job();
    path_ = copy_without_log("behind.db");
    EXPECT_TRUE(fails_with(Fault::input, "its -wal file was lost", [&] { reopen(); }));
    fs::remove(path_ + "-commits");
    EXPECT_EQ(reopen().jobs.size(), 1U);
    path_ = settled;
    EXPECT_EQ(reopen().jobs.size(), 1U);
}

TEST_F(Stores, LeaveNoTraceOfAnExpiredJobsLog) {
    const JobId id = ask<Admitted>(store_, &Store::add_job, StoredJob{.input_names = {"a"}}).id;
    std::string log;
    for (unsigned line = 0; line < 2000; ++line) log += "a secret that the circuit printed\n";
    ask<Nothing>(store_, &Store::end_job, id, Ending{Failure{}, log, 10});
    const auto is_on_disk = [&] {
        return (testing::read_file(path_) + testing::read_file(path_ + "-wal")).find("a secret") != std::string::npos;
    };
    ASSERT_TRUE(is_on_disk());
    ASSERT_EQ(ask<std::uint64_t>(store_, &Store::expire, std::uint64_t{1000}), 1U);
    EXPECT_FALSE(is_on_disk());
}

TEST_F(Stores, ShelveInputsPrivatelyWithTheirBlindings) {
    const InputFolder folder(scratch_ / "inputs");
    const std::array inputs{file_with("one"), file_with("two")};
    const std::vector<Blinding> blindings{{Blinding::Kind::given, Scalar{1}, Scalar{2}},
                                          {Blinding::Kind::given, Scalar{3}, Scalar{4}}};
    const std::string kept = folder.put(inputs, blindings), stray = folder.put(inputs, {});
    EXPECT_TRUE(folder.blindings(kept).at(1).s == Scalar{4} && folder.blindings(stray).empty());
    folder.erase_all_but({kept});
    EXPECT_TRUE(fails_with(Fault::system, "no longer in", [&] { return folder.open(stray, 0); }));
    EXPECT_EQ(testing::content_of(MappedFile(folder.open(kept, 1), "")), "two");
    for (const auto& entry : fs::directory_iterator(scratch_ / "inputs"))
        EXPECT_EQ(entry.status().permissions(), fs::perms::owner_read);
    folder.erase(kept);
    EXPECT_TRUE(fs::is_empty(scratch_ / "inputs"));
}

TEST_F(Stores, KeepOneCopyOfAFileWhateverBecomesOfItAndReplaceADamagedOne) {
    const KeptFiles files(scratch_ / "circuits");
    const auto keep = [&](const MappedFile& file) { return files.keep(file, sha256(file), nullptr); };
    testing::write_file(scratch_ / "key", "content");
    const KeptFiles::Copy copy = keep(MappedFile(scratch_ / "key"));
    fs::resize_file(scratch_ / "key", 3);
    EXPECT_EQ(testing::content_of(MappedFile(files.open(copy.name), "")), "content");
    EXPECT_EQ(keep(file_with("content")).file.stamp(), copy.file.stamp());

    fs::remove(scratch_ / "circuits" / copy.name);
    testing::write_file(scratch_ / "circuits" / copy.name, "contenT");
    EXPECT_EQ(testing::content_of(keep(file_with("content")).file), "content");
}

TEST_F(Stores, TakeAKeptFileThatMayNoLongerBeReadForOneThatIsGone) {
    const KeptFiles files(scratch_ / "circuits");
    const MappedFile key = file_with("key");
    const std::string kept = files.keep(key, sha256(key), nullptr).name;
    // Root may read anything, so a thread of its own reads as another user, who may enter the folder.
    fs::permissions(scratch_ / "circuits", fs::perms::group_exec | fs::perms::others_exec, fs::perm_options::add);
    const auto open_unprivileged = [&] {
        ::setfsuid(65534);
        return static_cast<bool>(files.open(kept));
    };
    const auto opens_with = [&](fs::perms permissions) {
        fs::permissions(scratch_ / "circuits" / kept, permissions);
        return std::async(std::launch::async, open_unprivileged).get();
    };
    EXPECT_TRUE(opens_with(fs::perms::owner_read | fs::perms::group_read | fs::perms::others_read));
    EXPECT_FALSE(opens_with(fs::perms::none));
}

}  // namespace
}  // namespace millrace::store
