#include "gpu_worker/cuda/device_butterflies.hpp"

#include <algorithm>

#include "common/algebra/endomorphism.hpp"
#include "gpu_worker/cuda/arena.hpp"
#include "gpu_worker/cuda/kernels/butterfly_kernels.hpp"

namespace millrace::cuda {
namespace {

/// Adding the same to all three parts changes nothing, so the least can be made zero.
ThreePartScalar in_three_parts(const EisensteinInteger& scalar) {
    const auto least = static_cast<DoubleLimb>(std::min<__int128_t>({scalar.first, scalar.second, 0}));
    const auto above_least = [&](__int128_t part) {
        const DoubleLimb value = static_cast<DoubleLimb>(part) - least;
        return BigInt<2>{static_cast<Limb>(value), static_cast<Limb>(value >> 64)};
    };
    return {{above_least(scalar.first), above_least(scalar.second), above_least(0)}};
}

/// A batch goes up and comes back. That is under 500 bytes for some 3,000 products, so the bus is no limit, and an FFT
/// of any size needs little of the device's memory.
template <class Curve>
class DeviceButterflies final : public Butterflies<Curve> {
    using Point = G1Affine<Curve>;

public:
    /// The device must be selected.
    explicit DeviceButterflies(Queues& queues)
        : device_(queues.device),
          size_(std::size_t{device_.multiprocessors} * butterfly_block_threads),
          lows_(arena_.plan<Point>(size_)),
          highs_(arena_.plan<Point>(size_)),
          factors_(arena_.plan<ThreePartScalar>(size_)),
          beta_(arena_.plan<typename Curve::Fp>(1)),
          host_points_(2 * size_ * sizeof(Point)),
          host_factors_(size_ * sizeof(ThreePartScalar)) {
        const std::lock_guard lock(queues.allocation_mutex);
        arena_.allocate("an FFT of points");
        stream_.await_upload(beta_.data(), std::span(&Endomorphism<Curve>::beta(), 1));
    }

    DeviceButterflies(const DeviceButterflies&) = delete;
    DeviceButterflies& operator=(const DeviceButterflies&) = delete;

    ~DeviceButterflies() override {
        cudaSetDevice(device_.ordinal);
        stream_.await_quietly();
    }

    [[nodiscard]] std::size_t batch_size() const override { return size_; }

    void run(std::span<Point> lows, std::span<Point> highs, std::span<const typename Curve::Fr> factors) override {
        MILLRACE_CHECK(lows.size() <= size_ && highs.size() == lows.size() && factors.size() == lows.size());
        if (lows.empty()) return;
        const auto count = static_cast<std::uint32_t>(lows.size());
        Point *const host_lows = host_points_.as<Point>(), *const host_highs = host_lows + count;
        std::copy(lows.begin(), lows.end(), host_lows);
        std::copy(highs.begin(), highs.end(), host_highs);
        std::transform(factors.begin(), factors.end(), host_factors_.as<ThreePartScalar>(),
                       [](const auto& factor) { return in_three_parts(Endomorphism<Curve>::split(factor)); });
        device_.select();
        stream_.upload(lows_.data(), host_lows, lows.size_bytes());
        stream_.upload(highs_.data(), host_highs, highs.size_bytes());
        stream_.upload(factors_.data(), host_factors_.as<ThreePartScalar>(), count * sizeof(ThreePartScalar));
        stream_.launch(butterfly_kernel(Curve::id),
                       {dim3(ceil_divide(count, butterfly_block_threads)), butterfly_block_threads},
                       {lows_.data(), highs_.data(), factors_.data(), beta_.data(), count});
        stream_.download(host_lows, lows_.data(), lows.size_bytes());
        stream_.download(host_highs, highs_.data(), highs.size_bytes());
        stream_.await();
        std::copy_n(host_lows, count, lows.begin());
        std::copy_n(host_highs, count, highs.begin());
    }

private:
    const Device& device_;
    /// A block for each multiprocessor, so that a partition which arrives waits for only one round of blocks.
    std::size_t size_;
    Arena arena_;
    DeviceArray<Point> lows_, highs_;
    DeviceArray<ThreePartScalar> factors_;
    DeviceArray<typename Curve::Fp> beta_;
    PinnedMemory host_points_, host_factors_;
    Stream stream_;
};

}  // namespace

template <class Curve>
std::unique_ptr<Butterflies<Curve>> make_device_butterflies(Queues& queues) {
    queues.device.select();
    return std::make_unique<DeviceButterflies<Curve>>(queues);
}

template std::unique_ptr<Butterflies<Bn254>> make_device_butterflies(Queues&);
template std::unique_ptr<Butterflies<Bls12381>> make_device_butterflies(Queues&);

}  // namespace millrace::cuda
