#include "synth_worker/witness/wasm/machine_code.hpp"

#include <cstring>

#include "common/base/units.hpp"
#include "common/os/shared_memory.hpp"
#include "common/parallel/parallel.hpp"

namespace millrace::wasm {
namespace {

/// Some milliseconds of work, which repays starting the thread pool.
constexpr std::uint64_t batch_bytes = 96 * kibibyte;

/// The first function of each batch, then the count of all.
std::vector<std::uint32_t> cut_into_batches(const Module& module) {
    std::vector<std::uint32_t> bounds{0};
    std::uint64_t bytes = 0;
    for (std::uint32_t index = 0; index < module.functions.size(); ++index) {
        if (bytes >= batch_bytes) {
            bounds.push_back(index);
            bytes = 0;
        }
        bytes += module.functions[index].body.size();
    }
    bounds.push_back(module.functions.size());
    return bounds;
}

}  // namespace

MachineCode::MachineCode(const Module& module, const Shortcuts& shortcuts, std::uint64_t max_bytes) {
    max_bytes = std::min<std::uint64_t>(max_bytes, INT32_MAX);  // As far as a call reaches.
    const std::vector<std::uint32_t> bounds = cut_into_batches(module);
    std::vector<Translation> batches(bounds.size() - 1);
    std::atomic<std::uint64_t> total_bytes = 0;
    const auto translate_batch = [&](std::size_t index) {
        if (auto batch = translate(module, shortcuts, bounds[index], bounds[index + 1], max_bytes)) {
            batch->code.resize((batch->code.size() + 15) / 16 * 16);
            batches[index] = std::move(*batch);
            if ((total_bytes += batches[index].code.size()) <= max_bytes) return;
        }
        fail(Fault::input,
             "{} is too large: its machine code takes over {}. Raise witness_memory, or name a witness program",
             module.file.name(), format_bytes(max_bytes));
    };
    batches.size() == 1 ? translate_batch(0) : parallel_for(batches.size(), translate_batch);
    module.file.check_unchanged();

    std::uint32_t base = 0;
    for (const Translation& batch : batches) {
        for (const std::uint32_t start : batch.function_starts) starts_.push_back(base + start);
        base += batch.code.size();
    }
    const Descriptor file = create_memory_file("millrace-witness-code");
    base = 0;
    for (Translation& batch : batches) {
        for (const auto& [end, function] : batch.calls) {
            const std::uint32_t distance = starts_[function] - (base + end);
            std::memcpy(&batch.code[end - sizeof(distance)], &distance, sizeof(distance));
        }
        if (!write_fully(file.get(), batch.code))
            fail_with_errno(Fault::memory, "keep the code of", module.file.name());
        base += batch.code.size();
        batch = {};
    }
    freeze_memory_file(file);
    mapping_ = PageMapping::executable(file, base);

    for (const auto& index : module.table) {
        table_.push_back(index ? TableEntry{function(*index), module.functions[*index].signature.id()} : TableEntry{});
    }
}

}  // namespace millrace::wasm
