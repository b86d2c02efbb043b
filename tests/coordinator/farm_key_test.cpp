#include "common/farm_key/farm_key.hpp"

#include <fmt/format.h>

#include <boost/algorithm/hex.hpp>
#include <numeric>
#include <random>

#include "coordinator/store/postgres/cipher.hpp"
#include "tests/coordinator/shared_queues.hpp"

namespace millrace::store {
namespace {

using boost::algorithm::hex_lower, testing::fails_with;
using ::testing::HasSubstr, ::testing::IsEmpty;

const std::string key_in_hex = "e0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff";

std::string private_file(const std::filesystem::path& path, const std::string& content) {
    testing::write_file(path, content);
    std::filesystem::permissions(path, std::filesystem::perms(0600));
    return path;
}

TEST(FarmKeyFile, IsReadAsPeopleMakeAndSaveIt) {
    const testing::ScratchFolder scratch;
    FarmKey key{};
    std::iota(key.begin(), key.end(), 0xe0);
    std::string utf16 = "\xFF\xFE";
    for (const char letter : key_in_hex + "\r\n") utf16 += {letter, '\0'};
    for (const std::string& content : std::vector<std::string>{
             key_in_hex, key_in_hex + "\n", key_in_hex + "\r\n", "\xEF\xBB\xBF " + key_in_hex + " \n\n", utf16,
             fmt::format("{:02X}\n", fmt::join(key, " ")), key_in_hex.substr(0, 60) + "\n" + key_in_hex.substr(60),
             "4OHi4+Tl5ufo6err7O3u7/Dx8vP09fb3+Pn6+/z9/v8=\n", testing::bytes_of(key)}) {
        EXPECT_EQ(read_farm_key(private_file(scratch / "key", content)), key) << content;
    }
}

TEST(FarmKeyFile, IsRefusedIfItHoldsNoKeyOrOthersHaveAccess) {
    const testing::ScratchFolder scratch;
    const std::string path = scratch / "key";
    const auto read = [&] { read_farm_key(path); };
    EXPECT_TRUE(fails_with(Fault::input, "key (farm_key_file): No such file", read));
    for (const std::string& content :
         std::vector<std::string>{"", "\n", key_in_hex.substr(32), key_in_hex.substr(1), key_in_hex + "00",
                                  fmt::format("{0}\n{0}", key_in_hex)}) {
        private_file(path, content);
        EXPECT_TRUE(fails_with(Fault::input, "must hold 64 hexadecimal digits", read)) << content;
    }
    private_file(path, key_in_hex);
    for (const int mode : {0640, 0604, 0602}) {
        std::filesystem::permissions(path, std::filesystem::perms(mode));
        EXPECT_TRUE(fails_with(Fault::input, "chmod 600", read));
    }
}

/// The values are fixed, since every later release must read what this one stores.
TEST(FarmCipher, DecryptsAStoredValueOnlyInItsPlaceAndWithItsKey) {
    using postgres::Cipher, postgres::Place;
    FarmKey key{};
    std::iota(key.begin(), key.end(), 0xe0);
    const Cipher cipher(key);
    const Place place{Place::Kind::log, 5, 6, 7};
    const std::string stored =
        boost::algorithm::unhex(std::string("000102030405060708090a0b0c0d0e0f1011121314151617"
                                            "421a86d35923929d81496dec0df3dbd72d044b1307ff"));
    EXPECT_EQ(hex_lower(cipher.key_id()), "7730f4fc6cd1a3c8c20562fec5e4920a");
    EXPECT_EQ(cipher.decrypt(place, stored), "secret");
    for (const Place& other : {Place{Place::Kind::input, 5, 6, 7}, Place{Place::Kind::log, 4, 6, 7},
                               Place{Place::Kind::log, 5, 5, 7}, Place{Place::Kind::log, 5, 6, 6}})
        EXPECT_FALSE(cipher.decrypt(other, stored));
    EXPECT_FALSE(Cipher(FarmKey{}).decrypt(place, stored));
    EXPECT_FALSE(cipher.decrypt(place, stored.substr(0, 39)));
    EXPECT_NE(cipher.encrypt(place, "secret"), cipher.encrypt(place, "secret"));
}

/// `a_` and `b_` have no key until a test gives them one.
class FarmKeys : public SharedQueues {
protected:
    Host join_with(const std::string& key, protocol::Epoch epoch) {
        return join({.key_file = private_file(scratch_ / "key", key), .epoch = epoch});
    }
    void give_both(const std::string& key = key_in_hex) {
        a_.reset();
        b_.reset();
        a_ = join_with(key, 1);
        b_ = join_with(key, 2);
        identify(a_);
    }
    static void identify(Host& host) { ask<std::uint64_t>(host, &SharedQueue::identify); }

    /// Bytes that neither Zstandard nor PostgreSQL can compress.
    std::string noise(std::size_t size) {
        std::string bytes(size, '\0');
        for (char& byte : bytes) byte = static_cast<char>(random_());
        return bytes;
    }

    /// Takes a job with each kind of secret through the farm, and names those that the server's files or log then hold.
    std::vector<std::string> readable_secrets() {
        sql().script("ALTER SYSTEM SET log_statement = 'all'");
        server_->stop();
        server_->start();
        std::map<std::string, std::string> secrets;
        for (const char* name : {"input", "r", "digest", "log", "last log", "message"}) secrets[name] = noise(32);
        Blinding blinding{Blinding::Kind::given};
        std::memcpy(static_cast<void*>(&blinding.r), secrets["r"].data(), sizeof(blinding.r));
        GivenInputs inputs{.content = "x", .blindings = {blinding, blinding}};
        const std::string input = noise(100) + secrets["input"] + noise(100);
        for (int index = 0; index < 2; ++index) inputs.files.push_back(testing::file_with(input));
        const StoredJob stored{.idempotency_key = "id",
                               .content_sha256 = secrets["digest"],
                               .input_names = {"one", "two"},
                               .inputs = std::make_shared<GivenInputs>(std::move(inputs))};
        const JobId job = ask<Admitted>(a_, &JobStore::add_job, stored).id;
        EXPECT_EQ(ask<Admitted>(b_, &JobStore::add_job, stored).content_sha256, secrets["digest"]);

        for (const Ending& delivered :
             {Ending{proof(1), secrets["log"]}, Ending{Failure{Fault::job, secrets["message"]}, secrets["last log"]}}) {
            const Claim claimed = claim(b_).at(0);
            EXPECT_TRUE(claimed.blinding.value().r == blinding.r && fetch(b_, claimed) == input);
            ask<std::vector<ClaimId>>(b_, &SharedQueue::deliver,
                                      std::vector<Delivery>{{.claim = claimed.id, .ending = delivered}});
        }
        EXPECT_EQ(ending(job).value().log, secrets["log"] + secrets["last log"]);
        EXPECT_EQ(std::get<Failure>(ending(job).value().outcome).message, secrets["message"]);
        EXPECT_EQ(listed_message(a_), secrets["message"]);

        sql().script("CHECKPOINT");
        const std::string log = server_->log();
        server_->crash();
        std::string files;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(server_->data_folder())) {
            if (entry.is_regular_file()) files += testing::read_file(entry.path());
        }
        std::vector<std::string> readable;
        for (const auto& [name, secret] : secrets) {
            if (files.find(secret) != std::string::npos) readable.push_back(name + " in a file");
            if (log.find(hex_lower(secret)) != std::string::npos) readable.push_back(name + " in the log");
        }
        for (const std::string& key : {key_in_hex, boost::algorithm::unhex(key_in_hex)}) {
            if ((files + log).find(key) != std::string::npos) readable.emplace_back("the key");
        }
        return readable;
    }

    static std::string listed_message(Host& host) {
        const JobQuery newest{.with_finished = true, .limit = 1};
        return ask<std::vector<ListedJob>>(host, &JobStore::list_jobs, newest).at(0).summary.failure.value().message;
    }

    testing::ScratchFolder scratch_;
    std::mt19937 random_{1};
};

TEST_F(FarmKeys, WithoutOneEverySecretIsInTheServersFilesAndLog) { EXPECT_EQ(readable_secrets().size(), 12U); }

TEST_F(FarmKeys, KeepEverySecretFromTheServersFilesAndLog) {
    give_both();
    EXPECT_THAT(readable_secrets(), IsEmpty());
}

TEST_F(FarmKeys, LetPlainJobsFinishAndEncryptWhatTheyLogFromThenOn) {
    const JobId job = add(2);
    deliver(a_, claim(a_).at(0), proof(1));
    give_both();
    const Claim rest = claim(b_).at(0);
    EXPECT_TRUE(fetch(b_, rest) == "input" && rest.blinding.value().s == Scalar{7});
    deliver(b_, rest, proof(2));
    EXPECT_THAT(proofs_of(job), ::testing::ElementsAre(1, 2));
    EXPECT_EQ(ending(job).value().log, "log;log;");
    EXPECT_EQ(sql().number("SELECT length(log) FROM jobs"), 4);
}

TEST_F(FarmKeys, RefuseAHostWithNoneOrAnother) {
    give_both();
    add(1);
    Host without = join({.epoch = 3}), other = join_with(std::string(64, '1'), 4);
    EXPECT_TRUE(fails_with(Fault::system, "this host has no farm_key_file", [&] { claim(without); }));
    EXPECT_TRUE(fails_with(Fault::system, "holds another key than the farm's", [&] { claim(other); }));
    EXPECT_EQ(claim(b_).at(0).id.attempt, 1U);
}

TEST_F(FarmKeys, StopAHostThatWasConnectedBeforeTheFarmHadOne) {
    add(1);
    const Claim held = claim(a_).at(0);
    heartbeat(a_, "a");
    identify(b_);
    Host keyed = join_with(key_in_hex, 3);
    std::swap(a_, keyed);
    const JobId failed = add(1);
    deliver(a_, claim(a_).at(0), Failure{Fault::job, "why"});
    add(1);
    std::swap(a_, keyed);

    // Each of these is the first refusal on its connection.
    const char* const refusal = "this host has no farm_key_file";
    EXPECT_THAT(claim(a_), IsEmpty());
    EXPECT_TRUE(fails_with(Fault::system, refusal, [&] { deliver(a_, held, Failure{}); }));
    EXPECT_TRUE(fails_with(Fault::system, refusal, [&] { add(1); }));
    EXPECT_TRUE(fails_with(Fault::system, refusal, [&] { heartbeat(a_, "a"); }));
    EXPECT_TRUE(fails_with(Fault::system, refusal, [&] { ending(failed); }));
    EXPECT_EQ(sql().number("SELECT count(*) FROM queue"), 2);
    EXPECT_EQ(fetch(keyed, claim(keyed).at(0)), "input");
}

TEST_F(FarmKeys, AreNotTakenWhileAHostIsStillSendingPlaintext) {
    identify(a_);
    postgres::Connection obstacle = sql();
    obstacle.script("BEGIN; LOCK inputs");
    const auto await_waiters = [this](std::int64_t count, const auto& call) {
        for (auto watcher = sql(); watcher.number("SELECT count(*) FROM pg_locks WHERE NOT granted") < count;)
            ASSERT_EQ(call.wait_for(std::chrono::milliseconds(2)), std::future_status::timeout);
    };
    auto submission = std::async(std::launch::async, [this] { return add(1); });
    await_waiters(1, submission);
    Host keyed = join_with(key_in_hex, 3);
    auto joining = std::async(std::launch::async, [&] { identify(keyed); });
    await_waiters(2, joining);
    obstacle.script("COMMIT");
    joining.get();
    EXPECT_EQ(claim(keyed).at(0).id.job, submission.get());
}

TEST_F(FarmKeys, ShowThatAnInputOrItsBlindingWasMoved) {
    give_both();
    add(3);
    sql().script(
        "UPDATE inputs SET frame = (SELECT frame FROM inputs WHERE number = 2) WHERE number = 0;"
        "UPDATE queue SET r_and_s = (SELECT r_and_s FROM queue WHERE number = 2) WHERE number = 1");
    for (int moved = 0; moved < 2; ++moved)
        EXPECT_TRUE(fails_with(Fault::system, "witness is missing or damaged", [&] { fetch(b_, claim(b_).at(0)); }));
    EXPECT_EQ(fetch(b_, claim(b_).at(0)), "input");
}

TEST_F(FarmKeys, CanBeReplacedAtTheCostOfWhatTheOldOneEncrypted) {
    give_both();
    const JobId proved = add(1);
    deliver(a_, claim(a_).at(0), proof(1));
    add(1, {.priority = protocol::Priority::low});
    add(1);
    deliver(a_, claim(a_).at(0), Failure{Fault::job, "why"});
    sql().script("UPDATE millrace.farm SET key_id = ''");
    give_both(std::string(64, '1'));

    EXPECT_THAT(proofs_of(proved), ::testing::ElementsAre(1));
    EXPECT_THAT(ending(proved).value().log, HasSubstr("an earlier farm_key_file"));
    EXPECT_THAT(listed_message(a_), HasSubstr("an earlier farm_key_file"));
    EXPECT_TRUE(fails_with(Fault::system, "an earlier farm_key_file", [&] { fetch(b_, claim(b_).at(0)); }));
    add(1);
    EXPECT_EQ(fetch(b_, claim(b_).at(0)), "input");
}

}  // namespace
}  // namespace millrace::store
