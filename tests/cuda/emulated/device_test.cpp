#include "tests/cuda/device_test.hpp"

#include <gmock/gmock.h>

#include <cstdlib>

#include "gpu_worker/cuda/cuda_backend.hpp"
#include "tests/emulator/emulator.hpp"

namespace millrace::testing {

void DeviceTest::SetUp() {
    const char* seed = std::getenv("MILLRACE_EMULATOR_SEED");
    emulator::Setup setup;
    setup.seed = seed != nullptr ? std::stoull(seed) : 1;
    setup.streams_run_ahead = setup.seed % 2 == 0;
    emulator::reset(setup);
    uuid = find_cuda_devices().uuids.back();
}

void DeviceTest::TearDown() {
    EXPECT_THAT(emulator::take_violations(), ::testing::IsEmpty());
    EXPECT_EQ(emulator::live_resources(), 0);
}

bool DeviceTest::is_real() { return false; }

}  // namespace millrace::testing
