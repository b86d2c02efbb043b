// A stand-in for millrace-gpu: the real worker loop over a CPU back end that claims to be a GPU and misbehaves on
// request. The folder FAKE_GPU_DIR steers it: the file "fault" says what to do, and "events" records what happened.
#include <unistd.h>

#include <fstream>
#include <thread>

#include "common/base/error.hpp"
#include "gpu_worker/cpu/cpu_backend.hpp"
#include "gpu_worker/worker.hpp"

namespace millrace {
namespace {

constexpr const char* device_name = "GPU-fake";

std::filesystem::path control_file(const char* name) {
    const char* folder = std::getenv("FAKE_GPU_DIR");
    return std::filesystem::path(folder != nullptr ? folder : ".") / name;
}

/// The self-test is all that runs on the main thread.
bool in_self_test() { return ::gettid() == ::getpid(); }

bool fault_is(std::string_view wanted) {
    std::string fault;
    std::ifstream(control_file("fault")) >> fault;
    return in_self_test() ? fault == "wrong_self_test" && wanted == "wrong_sums" : fault == wanted;
}

void record(const char* event) {
    if (!in_self_test()) std::ofstream(control_file("events"), std::ios::app) << std::string(event) + "\n";
}

template <class Curve>
class FakeComputation : public Computation<Curve> {
public:
    explicit FakeComputation(std::unique_ptr<Computation<Curve>> real) : real_(std::move(real)) {}

    void await_input() override {
        if (fault_is("deadlock")) {
            record("stalled");
            ::pause();
        }
        if (fault_is("stall")) record("stalled");
        while (fault_is("stall")) std::this_thread::sleep_for(std::chrono::milliseconds(2));
        real_->await_input();
    }

    Sums<Curve> await_sums() override {
        if (fault_is("device")) fail(Fault::device, "an illegal memory access");
        if (fault_is("memory")) throw std::bad_alloc();
        Sums<Curve> sums = real_->await_sums();
        if (fault_is("wrong_sums")) std::swap(sums.a, sums.c);
        return sums;
    }

private:
    std::unique_ptr<Computation<Curve>> real_;
};

template <class Curve>
class FakeKey : public ResidentKey<Curve> {
public:
    explicit FakeKey(std::unique_ptr<ResidentKey<Curve>> real) : real_(std::move(real)) { record("load"); }

    std::unique_ptr<Computation<Curve>> start(const PartitionView& partition, B1Sum b1) override {
        return std::make_unique<FakeComputation<Curve>>(real_->start(partition, b1));
    }

private:
    std::unique_ptr<ResidentKey<Curve>> real_;
};

template <class Curve>
class FakeSetup : public ResidentSetup<Curve> {
public:
    explicit FakeSetup(std::unique_ptr<ResidentSetup<Curve>> real) : real_(std::move(real)) { record("load"); }

    BatchSums<Curve> commit(const BatchView& batch, const std::function<void()>& on_input_read) override {
        if (fault_is("stall")) record("stalled");
        while (fault_is("stall")) std::this_thread::sleep_for(std::chrono::milliseconds(2));
        BatchSums<Curve> result = real_->commit(batch, on_input_read);
        if (fault_is("wrong_sums")) result.sums.back() += Curve::g1;
        return result;
    }

private:
    std::unique_ptr<ResidentSetup<Curve>> real_;
};

class FakeBackend : public Backend {
public:
    [[nodiscard]] std::string device() const override {
        const char* name = std::getenv("FAKE_GPU_NAME");
        return name != nullptr ? name : device_name;
    }
    [[nodiscard]] std::string description() const override { return "a fake GPU"; }
    [[nodiscard]] unsigned depth() const override { return 1; }
    [[nodiscard]] unsigned self_test_log_size() const override { return real_->self_test_log_size(); }

    void pin(std::span<const std::byte>) override { record("pin"); }
    void unpin(std::span<const std::byte>) override { record("unpin"); }

    std::unique_ptr<ResidentKey<Bn254>> load(const ProvingKey<Bn254>& key) override {
        return std::make_unique<FakeKey<Bn254>>(real_->load(key));
    }
    std::unique_ptr<ResidentKey<Bls12381>> load(const ProvingKey<Bls12381>& key) override {
        return std::make_unique<FakeKey<Bls12381>>(real_->load(key));
    }
    std::unique_ptr<ResidentSetup<Bn254>> load(const KzgSetup<Bn254>& setup) override {
        return std::make_unique<FakeSetup<Bn254>>(real_->load(setup));
    }
    std::unique_ptr<ResidentSetup<Bls12381>> load(const KzgSetup<Bls12381>& setup) override {
        return std::make_unique<FakeSetup<Bls12381>>(real_->load(setup));
    }

    std::unique_ptr<Butterflies<Bn254>> make_butterflies(Bn254 curve) override {
        return real_->make_butterflies(curve);
    }
    std::unique_ptr<Butterflies<Bls12381>> make_butterflies(Bls12381 curve) override {
        return real_->make_butterflies(curve);
    }

private:
    std::unique_ptr<Backend> real_ = make_cpu_backend();
};

int run(const protocol::Launch& launch) {
    if (!launch.list_devices) gpu_worker::run_worker(launch, [] { return std::make_unique<FakeBackend>(); });
    fmt::print("{}\n", device_name);
    return 0;
}

}  // namespace
}  // namespace millrace

int main(int argc, char** argv) { return millrace::protocol::run_program("fake-gpu", argc, argv, millrace::run); }
