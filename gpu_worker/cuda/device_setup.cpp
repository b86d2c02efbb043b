#include "gpu_worker/cuda/device_setup.hpp"

#include "common/base/error.hpp"
#include "gpu_worker/cuda/batch_upload.hpp"
#include "gpu_worker/cuda/group_launch.hpp"
#include "gpu_worker/cuda/windows.hpp"

namespace millrace::cuda {

DeviceSetup::DeviceSetup(Queues& queues, const PinnedSegments& segments, CurveId curve, const HostPoints& points,
                         std::uint32_t slice_points, const Tuning& tuning)
    : queues_(queues), segments_(segments), tuning_(tuning) {
    const TraceRange range("load setup");
    const std::uint64_t count = std::min(points.bytes.size() / points.group.affine_bytes, max_polynomial_scalars);
    queues.device.select();
    const std::lock_guard lock(queues.allocation_mutex);
    memory_ = plan_setup(curve, count, queues.device, queues.room(tuning.device_bytes), tuning, slice_points);
    memory_->arena.allocate(fmt::format("a setup of {} points", count));

    sorted_.resize(memory_->scalars.size());
    for (const DeviceArray<PolynomialTask>& tasks : memory_->tasks) {
        slots_.push_back({tasks.data(), Timeline(ceil_divide(memory_->max_places, memory_->chunk_places)),
                          PinnedMemory(tuning.batch_limit.polynomials * sizeof(PolynomialTask)),
                          PinnedMemory(tuning.batch_limit.polynomials * points.group.bucket_bytes())});
    }
    load_bases(curve, points);
    queues.key_bytes += memory_->arena.planned_bytes();
}

DeviceSetup::~DeviceSetup() {
    cudaSetDevice(queues_.device.ordinal);
    queues_.key_bytes -= memory_->arena.planned_bytes();
}

void DeviceSetup::load_bases(CurveId curve, const HostPoints& points) const {
    // A stream of its own, so that other keys' partitions do not queue behind it.
    const Stream stream;
    for (std::uint32_t begin = 0; begin < memory_->tables.points(); begin += tuning_.upload_points) {
        const std::uint32_t end = std::min(begin + tuning_.upload_points, memory_->tables.points());
        const std::span<const std::byte> bytes = points.range(begin, end);
        stream.await_upload(memory_->arrivals.data(), bytes);
        points.done_with(bytes);
        for (const SetupTables::Table& table : memory_->tables.tables()) {
            if (table.points <= begin) break;
            const std::uint32_t count = std::min(end, table.points) - begin;
            const std::uint64_t first_base = table.first_base + std::uint64_t{begin} * table.multiples;
            stream.launch(points.group.precompute, shape_for(points.group, count),
                          {memory_->arrivals.data(), count, table.multiples,
                           piece_bits(scalar_kernels(curve).field_bits, table.multiples),
                           memory_->bases.data() + first_base * points.group.affine_bytes});
        }
    }
    stream.await();
}

DeviceSetup::HeldSlot DeviceSetup::take_slot() {
    const std::lock_guard lock(slots_mutex_);
    const auto slot = std::find_if(slots_.begin(), slots_.end(), [](const Slot& each) { return !each.taken; });
    MILLRACE_CHECK(slot != slots_.end());
    slot->taken = true;
    return {&*slot, Release{this}};
}

void DeviceSetup::Release::operator()(Slot* slot) const noexcept {
    // If this fails, so has the device, and it reads nothing more.
    slot->times.await_quietly();
    const std::lock_guard lock(setup->slots_mutex_);
    slot->taken = false;
}

DeviceSetup::HeldSlot DeviceSetup::start(const BatchView& batch) {
    const BatchSize size = batch.size();
    const BatchSize& limit = tuning_.batch_limit;
    MILLRACE_CHECK(size.polynomials == 1 ||
                   (size.polynomials > 1 && size.polynomials <= limit.polynomials && size.scalars <= limit.scalars));
    queues_.device.select();
    HeldSlot slot = take_slot();
    try {
        enqueue(*slot, batch);
    } catch (...) {
        // No event marks the end of the part that was enqueued.
        queues_.await_quietly();
        throw;
    }
    return slot;
}

void DeviceSetup::enqueue(Slot& slot, const BatchView& batch) {
    const TraceRange range("batch");
    const BatchMsm& msm = memory_->msm;
    const std::span tasks(slot.tasks.as<PolynomialTask>(), batch.lengths.size());
    const PolynomialTasks polynomials{slot.device_tasks, static_cast<std::uint32_t>(tasks.size())};
    const BatchUpload copies(batch, segments_, max_gap_places(tuning_.batch_limit), tasks.data());
    const BatchTotals totals = msm.assign(tasks);

    const std::lock_guard lock(queues_.mutex);
    const Stream& upload = queues_.upload;
    const Stream& compute = queues_.compute;
    slot.times.begin(upload, compute);
    // It needs no scalars, so it need not wait for them.
    msm.begin(compute, totals);
    for (std::uint64_t begin = 0; begin < copies.places(); begin += memory_->chunk_places) {
        const std::uint64_t end = std::min(begin + memory_->chunk_places, copies.places());
        current_ = (current_ + 1) % sorted_.size();
        Scalar* scalars = memory_->scalars[current_].data();
        upload.follow(sorted_[current_]);
        slot.times.mark(upload, Phase::staging_wait);
        if (begin == 0) upload.upload(slot.device_tasks, tasks.data(), tasks.size_bytes());
        copies.send(upload, begin, end, scalars);
        compute.follow(slot.times.mark(upload, Phase::upload));
        slot.times.mark(compute, Phase::input_wait);

        const BoundedList list = msm.sort(compute, totals,
                                          {.polynomials = polynomials,
                                           .scalars = scalars,
                                           .first_place = static_cast<std::uint32_t>(begin),
                                           .count = static_cast<std::uint32_t>(end - begin)});
        compute.record(sorted_[current_]);
        msm.add(compute, list, memory_->bases.data());
        if (end == copies.places()) msm.finish(compute, totals, polynomials, slot.sums.as<std::byte>());
        slot.times.mark(compute, Phase::msm);
    }
}

}  // namespace millrace::cuda
