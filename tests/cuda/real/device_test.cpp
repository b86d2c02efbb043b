#include "tests/cuda/device_test.hpp"

#include <cstdlib>

#include "gpu_worker/cuda/cuda_backend.hpp"

namespace millrace::testing {

void DeviceTest::SetUp() {
    const CudaDevices devices = find_cuda_devices();
    if (devices.uuids.empty()) {
        ASSERT_EQ(std::getenv("MILLRACE_REQUIRE_GPU"), nullptr) << devices.why_none;
        GTEST_SKIP() << "no usable GPU: " << devices.why_none;
    }
    uuid = devices.uuids.front();
}

void DeviceTest::TearDown() {}

bool DeviceTest::is_real() { return true; }

}  // namespace millrace::testing
