#include "gpu_worker/cpu/cpu_backend.hpp"

#include <fmt/core.h>

#include "common/algebra/cpu_path.hpp"
#include "common/parallel/parallel.hpp"
#include "gpu_worker/cpu/cpu_butterflies.hpp"
#include "gpu_worker/cpu/cpu_key.hpp"
#include "gpu_worker/cpu/cpu_setup.hpp"

namespace millrace {
namespace {

class CpuBackend final : public Backend {
public:
    CpuBackend() { own_tables_.set_limit(own_table_bytes); }

    [[nodiscard]] std::string device() const override { return "cpu"; }

    [[nodiscard]] std::string description() const override {
        return fmt::format("CPU, {} thread{}, {}", threads_, threads_ == 1 ? "" : "s", cpu_path_name(active_cpu_path));
    }

    /// Two, so that one partition is verified while the next is summed; more where small ones would leave cores idle.
    [[nodiscard]] unsigned depth() const override { return 2 + threads_ / 4; }
    /// The NTT uses lanes from their width squared on.
    [[nodiscard]] unsigned self_test_log_size() const override { return active_cpu_path == CpuPath::ifma ? 6 : 4; }

    void pin(std::span<const std::byte> /*segment*/) override {}  // The CPU reads any mapping as it is.
    void unpin(std::span<const std::byte> /*segment*/) override {}

    void lend_memory(std::uint64_t bytes) override { tables_.set_limit(bytes); }

    std::unique_ptr<ResidentKey<Bn254>> load(const ProvingKey<Bn254>& key) override {
        return load_cpu_key(key, admission_, tables_);
    }

    std::unique_ptr<ResidentKey<Bls12381>> load(const ProvingKey<Bls12381>& key) override {
        return load_cpu_key(key, admission_, tables_);
    }

    std::unique_ptr<ResidentSetup<Bn254>> load(const KzgSetup<Bn254>& setup) override {
        return load_cpu_setup(setup, admission_, own_tables_, tables_);
    }

    std::unique_ptr<ResidentSetup<Bls12381>> load(const KzgSetup<Bls12381>& setup) override {
        return load_cpu_setup(setup, admission_, own_tables_, tables_);
    }

    std::unique_ptr<Butterflies<Bn254>> make_butterflies(Bn254 /*curve*/) override {
        return make_cpu_butterflies<Bn254>();
    }

    std::unique_ptr<Butterflies<Bls12381>> make_butterflies(Bls12381 /*curve*/) override {
        return make_cpu_butterflies<Bls12381>();
    }

    [[nodiscard]] unsigned butterfly_threads() const override { return threads_; }

private:
    unsigned threads_ = thread_count();
    Admission admission_{threads_};
    TableStore own_tables_, tables_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace millrace
