#include "gpu_worker/key_cache.hpp"

#include <gmock/gmock.h>

#include <future>

namespace millrace::gpu_worker {
namespace {

using protocol::CircuitId;
using ::testing::ElementsAre;

class CountedKey : public LoadedKey {
public:
    CountedKey(std::atomic<int>& room, int size) : room_(room), size_(size) { room_ -= size_; }
    CountedKey(const CountedKey&) = delete;
    CountedKey& operator=(const CountedKey&) = delete;
    ~CountedKey() override { room_ += size_; }
    ProofOutcome run(const Work&) override { return {}; }

private:
    std::atomic<int>& room_;
    int size_;
};

/// A device with room for two keys of size one.
class CachedKeys : public ::testing::Test {
protected:
    std::shared_ptr<LoadedKey> take(CircuitId circuit, int size = 1) {
        return cache_.take(circuit, [&] {
            if (size > room_) {
                ++refusals_;
                refusals_.notify_all();
                fail(Fault::memory, "{} wanted, {} free", size, room_.load());
            }
            loads_.push_back(circuit);
            return std::make_unique<CountedKey>(room_, size);
        });
    }

    std::atomic<int> room_ = 2, refusals_ = 0;
    std::vector<CircuitId> loads_, evictions_;
    KeyCache cache_{KeyCache::WhenFull::evict, [this](CircuitId circuit) { evictions_.push_back(circuit); }};
};

TEST_F(CachedKeys, EvictsTheKeyUsedLongestAgoAndReloadsItOnDemand) {
    for (const CircuitId circuit : {1, 2, 1, 3, 1, 2, 1}) take(circuit);
    EXPECT_THAT(loads_, ElementsAre(1, 2, 3, 2));
    cache_.drop(1);
    EXPECT_EQ(room_, 1);
    EXPECT_THAT(evictions_, ElementsAre(2, 3));
}

TEST_F(CachedKeys, PassesOverAKeyInUse) {
    const auto busy = take(1);
    for (const CircuitId circuit : {2, 3, 1}) take(circuit);
    EXPECT_THAT(loads_, ElementsAre(1, 2, 3));
}

TEST_F(CachedKeys, WaitsForAKeyInUseIfThereIsNoOther) {
    auto busy = take(1, 2);
    auto next = std::async(std::launch::async, [&] { take(2); });
    refusals_.wait(0);
    EXPECT_EQ(room_, 0);
    busy.reset();
    next.get();
    EXPECT_THAT(loads_, ElementsAre(1, 2));
}

TEST_F(CachedKeys, RefusesWithTheBackEndsNumbersOnceItIsEmpty) {
    take(1);
    EXPECT_THAT([&] { take(2, 3); }, ::testing::ThrowsMessage<Error>("3 wanted, 2 free"));
}

TEST_F(CachedKeys, EvictsNothingForOtherErrors) {
    take(1);
    EXPECT_THROW(cache_.take(2, []() -> std::unique_ptr<LoadedKey> { fail(Fault::input, "malformed"); }), Error);
    EXPECT_EQ(room_, 1);
}

}  // namespace
}  // namespace millrace::gpu_worker
