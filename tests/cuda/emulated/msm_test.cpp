// One MSM by itself, at widths and sizes that whole keys would make too slow.
#include "gpu_worker/cuda/msm.hpp"

#include "tests/cuda/device_test.hpp"
#include "tests/cuda/known_partition.hpp"
#include "tests/emulator/emulator.hpp"

namespace millrace::testing {
namespace {

using Fr = Bn254::Fr;

class OneMsm : public DeviceTest {
protected:
    /// Checks the sum over the generator's first multiples, and returns what the device did for it.
    std::vector<emulator::Operation> sum(const std::vector<Fr>& values, std::uint32_t bits, std::uint32_t multiples) {
        const cuda::Tuning tuning{.min_window_bits = bits, .max_window_bits = bits};
        const cuda::Device device = cuda::open_device(uuid);
        const cuda::Stream stream;
        cuda::Arena arena;
        const cuda::BaseIndex index(values.size(), tuning);
        const cuda::DeviceBases bases(arena, group, index, {false, multiples, cuda::piece_bits(Fr::bits, multiples)});
        const cuda::Msm msm(arena, device, cuda::scalar_kernels(Bn254::id), {{&bases}}, tuning);
        const auto scalars = arena.plan<Scalar>(values.size());
        const cuda::PinnedMemory planes(cuda::max_plane_bytes({&bases}));
        arena.allocate("the test");

        std::vector<G1Affine<Bn254>> points;
        G1<Bn254> point = G1<Bn254>::infinity();
        Fr logarithm = Fr::zero();
        for (const Fr& value : values) {
            points.push_back((point += Bn254::g1).to_affine());
            logarithm += value * Fr::from_u64(points.size());
        }
        bases.upload(stream, {group, std::as_bytes(std::span(points))}, tuning);
        stream.await_upload<Scalar>(scalars.data(), plain_values(values));
        emulator::take_record();
        const cuda::Windows windows =
            msm.enqueue(stream, scalars.data(), values.size(), {&bases}, planes.as<std::byte>());
        stream.await();
        EXPECT_EQ(windows.bits, bits);
        EXPECT_TRUE(cuda::combine_planes(windows, planes.as<G1<Bn254>>()) == multiply(Bn254::g1, logarithm.to_int()))
            << bits << " bits";
        return emulator::take_record().executed;
    }

    const cuda::GroupKernels& group = cuda::bn254_g1_kernels();
    Random random{5};
};

TEST_F(OneMsm, IsRightWithWindowsAsWideAsADeviceUses) {
    std::vector<Fr> values = draw_values<Fr>(Values::extreme, 60, random);
    for (const Fr& value : draw_values<Fr>(Values::uniform, 60, random)) values.push_back(value);
    const std::pair<std::uint32_t, std::uint32_t> shapes[] = {{11, 1}, {13, 1}, {16, 1}, {17, 5}, {19, 7}, {20, 13}};
    for (const auto& shape : shapes) sum(values, shape.first, shape.second);
}

TEST_F(OneMsm, TakesNoLongerWhenEveryScalarIsTheSame) {
    // A warp votes once for each term of its longest slice.
    const auto longest_path = [&](const std::vector<Fr>& values) {
        std::uint64_t additions = 0;
        for (const emulator::Operation& operation : sum(values, 8, 1)) {
            const bool adds = operation.kernel == reinterpret_cast<const void*>(group.accumulate.entry) ||
                              operation.kernel == reinterpret_cast<const void*>(group.merge.entry);
            additions += adds ? operation.most_exchanges : 0;
        }
        return additions;
    };
    const std::size_t count = 1000;
    const std::uint64_t uniform = longest_path(draw_values<Fr>(Values::uniform, count, random));
    EXPECT_GT(uniform, 0);
    EXPECT_LT(uniform, count / 10);
    for (const Values kind : {Values::all_equal, Values::units, Values::mostly_bits}) {
        EXPECT_LE(longest_path(draw_values<Fr>(kind, count, random)), uniform + 1);
    }
}

}  // namespace
}  // namespace millrace::testing
