#include <gtest/gtest.h>
#include <atomic>
#include <thread>

#include "common/os/binding.hpp"
#include "common/parallel/parallel.hpp"

namespace millrace {
namespace {

/// Runs in a process of its own, since a pool's size is fixed when it is first used.
int spread_and_return(const CpuList& all) {
    const CpuList own{all.front()};
    run_on(own);
    limit_threads(1);
    WidePool pool(
        all.size(), [&] { run_on(all); }, [&] { run_all_threads_on(own); });
    std::atomic<std::size_t> wide = 0, narrow = 0;
    {
        const WidePool::Use use(pool);
        if (thread_count() != all.size()) return 1;
        // It ends only if two threads are in the loop at once, each free of the binding.
        parallel_for(2, [&](std::size_t) {
            wide += allowed_cpus() == all ? 1 : 0;
            while (wide < 2) std::this_thread::yield();
        });
    }
    parallel_for(8, [&](std::size_t) { narrow += allowed_cpus() == own ? 1 : 0; });
    return narrow == 8 && thread_count() == 1 ? 0 : 2;
}

TEST(WidePool, LendsOtherCpusOnlyWhileItIsInUse) {
    const CpuList all = allowed_cpus();
    if (all.size() < 2) GTEST_SKIP() << "needs two CPUs";
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT(std::_Exit(spread_and_return(all)), ::testing::ExitedWithCode(0), "");
}

}  // namespace

}  // namespace millrace
