// A circuit is the bytes that were added.
#include <gmock/gmock.h>

#include "tests/integration/harness.hpp"

namespace millrace::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class OwnCopies : public Programs {
protected:
    /// As a build does, in place.
    void build(const std::string& name) const {
        for (const char* file : {"circuit.zkey", "circuit.wasm", "circuit.r1cs", "input.json"})
            write_file(scratch_ / file, read_file(data_path("edge") / name / file));
    }
    void add_built() {
        ASSERT_TRUE(
            succeeded(run({"circuit", "add", "main", key_, "--wasm", wasm_, "--r1cs", scratch_ / "circuit.r1cs"})));
    }
    std::string submit_and_hold(const Words& arguments) {
        for (const auto& worker : status().workers)
            EXPECT_TRUE(succeeded(run({"drain", "--worker", std::to_string(worker.pid)})));
        return submit(arguments);
    }
    void restart() {
        kill_cluster();
        up();
    }
    /// Of the stored file of that size.
    void flip_a_bit(std::uintmax_t size_bytes) const {
        for (const auto& entry : fs::directory_iterator(cluster_ / "state/circuits")) {
            if (entry.file_size() != size_bytes) continue;
            std::string content = read_file(entry.path());
            content[content.size() - 20] ^= 1;
            fs::remove(entry.path());
            return write_file(entry.path(), content);
        }
        FAIL() << "no copy has that size";
    }

    const std::string key_ = scratch_ / "circuit.zkey", wasm_ = scratch_ / "circuit.wasm",
                      input_ = scratch_ / "input.json";
    const Case first_ = Case::edge("assert_log_bn"), second_ = Case::edge("bus_bn");
};

TEST_F(OwnCopies, JobsOutliveARebuildAndListSaysWhatHasChanged) {
    build("assert_log_bn");
    up();
    add_built();
    EXPECT_THAT(run({"circuit", "list"}).out, Not(HasSubstr("has changed")));
    const std::string job = submit_and_hold({"main", input_});
    build("bus_bn");
    EXPECT_THAT(run({"circuit", "list"}).out, HasSubstr(key_ + " has changed since circuit 'main' was added"));
    const std::string later = submit({"main", first_.witness});
    restart();
    for (const std::string& each : {job, later}) {
        ASSERT_TRUE(succeeded(result(each)));
        EXPECT_TRUE(outputs_verify(first_));
    }
    EXPECT_THAT(run({"circuit", "list", "--json"}).out, HasSubstr('"' + wasm_ + '"'));
}

TEST_F(OwnCopies, AddingARebuiltKeyAgainRenewsTheCircuitWithItsOtherFiles) {
    build("assert_log_bn");
    up();
    add_built();
    EXPECT_TRUE(failed(run({"circuit", "add", "main", second_.key}), 1, "already exists, with another key"));
    fs::last_write_time(key_, fs::last_write_time(key_) + std::chrono::seconds(1));
    ASSERT_TRUE(succeeded(run({"circuit", "add", "main", key_})));
    EXPECT_THAT(run({"circuit", "list"}).out, Not(HasSubstr("has changed")));

    // A new key for the same circuit, moved into place.
    ASSERT_TRUE(succeeded(run({"setup", "--insecure", first_.r1cs, scratch_ / "new.zkey"})));
    const Case renewed{.vkey = scratch_ / "new.json"};
    ASSERT_TRUE(succeeded(run({"export", "vkey", scratch_ / "new.zkey", renewed.vkey})));
    fs::rename(scratch_ / "new.zkey", key_);
    restart();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "main", key_})));
    ASSERT_TRUE(succeeded(result(submit({"main", input_}))));
    EXPECT_TRUE(outputs_verify(renewed));

    build("bus_bn");
    ASSERT_TRUE(succeeded(run({"circuit", "add", "main", key_})));
    ASSERT_TRUE(succeeded(result(submit({"main", input_}))));
    EXPECT_TRUE(outputs_verify(second_));
    EXPECT_TRUE(status().circuits.at(0).has_r1cs);
    EXPECT_TRUE(
        eventually([&] { return std::distance(fs::directory_iterator(cluster_ / "state/circuits"), {}) == 3; }));
}

TEST_F(OwnCopies, ADamagedCopyIsNamedAndAddingTheCircuitAgainMendsIt) {
    build("assert_log_bn");
    up();
    add_built();
    for (const std::string& file : {key_, wasm_, (scratch_ / "circuit.r1cs").string()}) {
        const std::string job = submit_and_hold({"main", input_});
        kill_cluster();
        flip_a_bit(fs::file_size(file));
        up();
        EXPECT_TRUE(failed(result(job), 1, file + " was damaged on disk"));
        ASSERT_TRUE(succeeded(run({"circuit", "add", "main", key_})));
    }
    ASSERT_TRUE(succeeded(result(submit({"main", input_}))));
    EXPECT_TRUE(outputs_verify(first_));
}

TEST_F(OwnCopies, AParamsIsStoredOnlyAsDecodedAndThatFormStillOpens) {
    const fs::path cubic = data_path("bellman/cubic"), key = scratch_ / "circuit.params";
    fs::copy_file(cubic / "circuit.params", key);
    up();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "cubic", key, "--r1cs", cubic / "circuit.r1cs"})));
    const std::string job = submit_and_hold({"cubic", cubic / "witness.wtns"});
    fs::remove(key);
    restart();
    EXPECT_TRUE(succeeded(result(job)));

    std::vector<std::string> kept;
    for (const auto& entry : fs::directory_iterator(cluster_ / "state/circuits"))
        kept.push_back(read_file(entry.path()));
    EXPECT_THAT(kept, ::testing::UnorderedElementsAre(read_file(cubic / "circuit.r1cs"),
                                                      read_file(data_path("store/cubic.mrkey001"))));
}

TEST_F(OwnCopies, JobsOutliveARebuildOfAWitnessProgramAndItsData) {
    const fs::path program = scratch_ / "generator", data = scratch_ / "generator.dat";
    write_file(program, "#!/bin/sh\ncat \"$0.dat\" >\"$2\"\n");
    fs::permissions(program, fs::perms::owner_all);
    fs::copy_file(tiny_.witness, data);
    write_file(input_, "{}");
    up();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "main", tiny_.key, "--witness-program", program})));
    const std::string job = submit_and_hold({"main", input_});
    write_file(program, "#!/bin/sh\nexit 7\n");
    fs::remove(data);
    restart();
    ASSERT_TRUE(succeeded(result(job)));
    EXPECT_TRUE(outputs_verify(tiny_));

    ASSERT_TRUE(succeeded(run({"circuit", "add", "main", tiny_.key})));
    EXPECT_TRUE(failed(result(submit({"main", input_})), 1, "exited with status 7"));
}

TEST_F(OwnCopies, AKeyBehindALinkThatIsSwitchedCountsAsRebuilt) {
    const std::string key = scratch_ / "current/circuit.zkey";
    fs::create_symlink(tiny_.key.parent_path(), scratch_ / "current");
    up();
    add("main", {key});
    fs::remove(scratch_ / "current");
    fs::create_symlink(second_.key.parent_path(), scratch_ / "current");
    EXPECT_THAT(run({"circuit", "list"}).out, HasSubstr(key + " has changed"));
    EXPECT_TRUE(failed(run({"circuit", "add", "main", first_.key}), 1, "already exists, with another key"));
    add("main", {key});
    EXPECT_TRUE(succeeded(result(submit({"main", second_.witness}))));
}

TEST_F(OwnCopies, TheFirstVersionsLinksBecomeCopies) {
    fs::create_directories(cluster_);
    fs::copy(data_path("store/v1/state"), cluster_ / "state", fs::copy_options::recursive);
    const fs::path link = fs::directory_iterator(cluster_ / "state/circuits")->path();
    fs::permissions(link, fs::perms::owner_all);
    fs::create_hard_link(link, key_);
    up();
    EXPECT_TRUE(eventually([&] { return fs::hard_link_count(key_) == 1; }));
    fs::resize_file(key_, 10);
    restart();
    ASSERT_TRUE(succeeded(result(submit({"tiny", tiny_.witness}))));
    EXPECT_TRUE(outputs_verify(tiny_));
}

}  // namespace
}  // namespace millrace::testing
