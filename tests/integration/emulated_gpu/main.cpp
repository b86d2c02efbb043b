// A stand-in for millrace-gpu: the real worker loop and CUDA back end, on the emulator. It serves BN254 only. Files in
// FAKE_GPU_DIR steer it:
// - fault: "hang" and "hang_self_test" stall every wait for an event, and "lose_results" drops what the device sends.
// - fail_call: a number of CUDA calls, and the error of the next. The first worker takes the file.
// - room_for: a key's path. The device gets the least memory in which that key loads.
// - stream: if it exists, every key is streamed.
// - refuse_pins: if it exists, the driver pins no segment.
// It writes "calls", the number of CUDA calls up to the last that read a time, and appends to "events".
#include <unistd.h>

#include <fstream>
#include <mutex>

#include "gpu_worker/cuda/cuda_backend.hpp"
#include "gpu_worker/key_loading.hpp"
#include "gpu_worker/worker.hpp"
#include "tests/cuda/device_test.hpp"
#include "tests/emulator/emulator.hpp"

namespace millrace {
namespace {

std::filesystem::path control_file(const char* name) {
    const char* folder = std::getenv("FAKE_GPU_DIR");
    return std::filesystem::path(folder != nullptr ? folder : ".") / name;
}

/// The self-test is all that runs on the main thread.
bool in_self_test() { return ::gettid() == ::getpid(); }

bool fault_is(const std::string& wanted) {
    std::string fault;
    std::ifstream(control_file("fault")) >> fault;
    return fault == (in_self_test() ? wanted + "_self_test" : wanted);
}

void record(const std::string& event) { std::ofstream(control_file("events"), std::ios::app) << event + "\n"; }

std::unique_ptr<Backend> open_device(std::uint64_t memory_bytes, const std::string& uuid) {
    emulator::reset({.devices = {{.memory_bytes = memory_bytes}}});
    return cuda::make_tuned_backend(uuid, testing::tiny_tuning);
}

std::uint64_t least_memory_for(const MappedFile& key, const std::string& uuid) {
    std::uint64_t too_little = 0, enough = std::uint64_t{1} << 30;
    while (enough - too_little > 256) {
        const std::uint64_t middle = (too_little + enough) / 2;
        try {
            gpu_worker::load_prover(*open_device(middle, uuid), key);
            enough = middle;
        } catch (const Error&) {
            too_little = middle;
        }
    }
    return enough;
}

std::unique_ptr<Backend> make_backend(const std::string& uuid) {
    emulator::DeviceModel model{.registers_memory = !std::filesystem::exists(control_file("refuse_pins"))};
    if (std::string key; std::getline(std::ifstream(control_file("room_for")), key)) {
        model.memory_bytes = least_memory_for(MappedFile(key), uuid);
    }
    emulator::reset({.devices = {model}});
    if (std::pair<std::uint64_t, int> call; std::ifstream(control_file("fail_call")) >> call.first >> call.second) {
        std::filesystem::remove(control_file("fail_call"));
        emulator::inject_error(call.first, static_cast<cudaError_t>(call.second));
    }
    cuda::Tuning tuning = testing::tiny_tuning;
    if (std::filesystem::exists(control_file("stream"))) tuning.placement = cuda::Placement::all_streamed;
    return cuda::make_tuned_backend(uuid, tuning);
}

int run(protocol::Launch launch) {
    emulator::reset({.devices = {{}}});
    const CudaDevices devices = find_cuda_devices();
    // Tuning takes a real device's speed, so this only plays its part in the exchange.
    if (launch.tune) {
        fmt::print("waves=3\n");
        return 0;
    }
    for (const auto& [model, values] : launch.tunings) record(fmt::format("{} is tuned with {}", model, values));
    launch.curve = CurveId::bn254;
    if (!launch.list_devices) gpu_worker::run_worker(launch, [&] { return make_backend(devices.uuids.front()); });
    fmt::print("{}\n", devices.listing.front());
    return 0;
}

void count_calls() {
    static std::mutex mutex;
    static std::size_t calls = 0;
    const std::lock_guard lock(mutex);
    calls += emulator::take_record().calls.size();
    std::ofstream(control_file("calls")) << calls;
}

}  // namespace
}  // namespace millrace

// The linker's --wrap sends the back end's calls here.
cudaError_t real_wait(cudaEvent_t event) asm("__real_" WAIT_SYMBOL);
cudaError_t wrapped_wait(cudaEvent_t event) asm("__wrap_" WAIT_SYMBOL);
cudaError_t real_time(float* ms, cudaEvent_t start, cudaEvent_t end) asm("__real_" TIME_SYMBOL);
cudaError_t wrapped_time(float* ms, cudaEvent_t start, cudaEvent_t end) asm("__wrap_" TIME_SYMBOL);
cudaError_t real_copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                      cudaStream_t stream) asm("__real_" COPY_SYMBOL);
cudaError_t wrapped_copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                         cudaStream_t stream) asm("__wrap_" COPY_SYMBOL);

cudaError_t wrapped_wait(cudaEvent_t event) {
    if (millrace::fault_is("hang")) millrace::record("hung");
    while (millrace::fault_is("hang")) ::usleep(2000);
    return real_wait(event);
}

cudaError_t wrapped_time(float* ms, cudaEvent_t start, cudaEvent_t end) {
    const cudaError_t status = real_time(ms, start, end);
    millrace::count_calls();
    return status;
}

cudaError_t wrapped_copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    if (kind == cudaMemcpyDeviceToHost && millrace::fault_is("lose_results")) return cudaSuccess;
    return real_copy(to, from, bytes, kind, stream);
}

int main(int argc, char** argv) { return millrace::protocol::run_program("emulated-gpu", argc, argv, millrace::run); }
