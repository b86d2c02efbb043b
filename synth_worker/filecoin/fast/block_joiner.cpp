#include "synth_worker/filecoin/fast/block_joiner.hpp"

#include "common/filecoin/element.hpp"
#include "common/segment/layout.hpp"

namespace millrace::filecoin {

void BlockJoiner::put(VectorId vector, std::uint64_t first, std::span<const std::int8_t> bytes,
                      std::span<const Scalar> wide) {
    const std::uint64_t index = first / block_elements;
    const std::uint32_t size = block_size(layout::vector_size(shape_, vector), index);
    if (bytes.size() == size) return writer_.write(vector, index, bytes, wide, Fr::modulus());

    Run run{{bytes.begin(), bytes.end()}, {wide.begin(), wide.end()}};
    std::unique_lock lock(mutex_);
    Unfinished& block = unfinished_[{vector, index}];
    block.runs.emplace(first, std::move(run));
    if ((block.count += bytes.size()) < size) return;
    const auto finished = unfinished_.extract({vector, index});
    lock.unlock();

    Run whole;
    for (const auto& [start, part] : finished.mapped().runs) {
        whole.bytes.insert(whole.bytes.end(), part.bytes.begin(), part.bytes.end());
        whole.wide.insert(whole.wide.end(), part.wide.begin(), part.wide.end());
    }
    writer_.write(vector, index, whole.bytes, whole.wide, Fr::modulus());
}

}  // namespace millrace::filecoin
