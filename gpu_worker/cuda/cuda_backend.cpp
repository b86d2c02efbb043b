#include "gpu_worker/cuda/cuda_backend.hpp"

#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "gpu_worker/cuda/device_butterflies.hpp"
#include "gpu_worker/cuda/pinned_segments.hpp"
#include "gpu_worker/cuda/resident_key.hpp"
#include "gpu_worker/cuda/tuner.hpp"

namespace millrace::cuda {
namespace {

class CudaBackend final : public Backend {
public:
    CudaBackend(const std::string& uuid, const Tuning& tuning)
        : tuning_(tuning), queues_(open_device(uuid)), segments_(queues_.device) {}
    CudaBackend(const CudaBackend&) = delete;
    CudaBackend& operator=(const CudaBackend&) = delete;
    ~CudaBackend() override { cudaSetDevice(queues_.device.ordinal); }

    [[nodiscard]] std::string device() const override { return queues_.device.uuid; }

    [[nodiscard]] std::string description() const override {
        const Device& gpu = queues_.device;
        std::string text = fmt::format("{}, sm_{}, {} multiprocessors, {} MiB", gpu.model, gpu.architecture,
                                       gpu.multiprocessors, gpu.memory_bytes >> 20);
        if (const std::string refusals = segments_.refusals(); !refusals.empty())
            text += "; uploads of segments are slower, since " + refusals;
        return text;
    }

    [[nodiscard]] unsigned depth() const override { return pipeline_depth; }
    [[nodiscard]] unsigned self_test_log_size() const override { return tuning_.ntt_tile_bits + 1; }

    void pin(std::span<const std::byte> segment) override {
        queues_.device.select();
        segments_.pin(segment);
    }

    void unpin(std::span<const std::byte> segment) override {
        // Destructors call this, so a failed device must not make it throw.
        cudaSetDevice(queues_.device.ordinal);
        segments_.unpin(segment);
    }

    std::unique_ptr<ResidentKey<Bn254>> load(const ProvingKey<Bn254>& key) override {
        return load_key(queues_, key, tuning_);
    }

    std::unique_ptr<ResidentKey<Bls12381>> load(const ProvingKey<Bls12381>& key) override {
        return load_key(queues_, key, tuning_);
    }

    std::unique_ptr<ResidentSetup<Bn254>> load(const KzgSetup<Bn254>& setup) override {
        return load_setup(queues_, segments_, setup, tuning_);
    }

    std::unique_ptr<ResidentSetup<Bls12381>> load(const KzgSetup<Bls12381>& setup) override {
        return load_setup(queues_, segments_, setup, tuning_);
    }

    std::unique_ptr<Butterflies<Bn254>> make_butterflies(Bn254 /*curve*/) override {
        return make_device_butterflies<Bn254>(queues_);
    }

    std::unique_ptr<Butterflies<Bls12381>> make_butterflies(Bls12381 /*curve*/) override {
        return make_device_butterflies<Bls12381>(queues_);
    }

private:
    Tuning tuning_;
    Queues queues_;
    PinnedSegments segments_;
};

}  // namespace

std::unique_ptr<Backend> make_tuned_backend(const std::string& uuid, const Tuning& tuning) {
    return std::make_unique<CudaBackend>(uuid, tuning);
}

}  // namespace millrace::cuda

namespace millrace {

std::unique_ptr<Backend> make_cuda_backend(const std::string& uuid, bool precompute,
                                           const std::map<std::string, std::string>& tunings) {
    cuda::Tuning tuning;
    for (const std::string& name : {tunings.empty() ? "" : cuda::open_device(uuid).model, std::string("all")}) {
        if (!tunings.contains(name)) continue;
        try {
            tuning = cuda::with_values(tuning, tunings.at(name));
        } catch (const Error& error) {
            // Another release may have written them, and the defaults are only slower.
            log_warning("gpu-tuning.yaml's line for '{}' is ignored: {}. Run `millrace tune`", name, error.what());
        }
    }
    if (const std::string values = cuda::changed_values(tuning); !values.empty()) log_info("tuned with {}", values);
    if (!precompute) tuning.max_multiples = 1;
    return cuda::make_tuned_backend(uuid, tuning);
}

std::string tune_cuda_device(const std::string& uuid,
                             const std::function<std::optional<double>(Backend&, bool)>& time) {
    using Trial = cuda::TuningValue::Trial;
    const auto time_trial = [&](cuda::Tuning tuning, Trial trial) {
        // A large key's multiples would take most of the time allowed.
        if (trial != Trial::small) tuning.max_multiples = 1;
        if (trial == Trial::chunked) tuning.chunk_points = 1U << (tuned_log_size - 2);
        return time(*cuda::make_tuned_backend(uuid, tuning), trial != Trial::small);
    };
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(80);
    return cuda::changed_values(
        cuda::choose_tuning({time_trial, [&] { return std::chrono::steady_clock::now() >= deadline; },
                             [](const std::string& line) { fmt::print(stderr, "{}\n", line); }}));
}

}  // namespace millrace
