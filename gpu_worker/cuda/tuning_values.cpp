#include "gpu_worker/cuda/tuning_values.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <charconv>
#include "common/base/error.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"

namespace millrace::cuda {
namespace {

template <auto Member>
std::uint64_t get_member(const Tuning& tuning) {
    return tuning.*Member;
}

template <auto Member>
void set_member(Tuning& tuning, std::uint64_t value) {
    tuning.*Member = static_cast<std::remove_reference_t<decltype(tuning.*Member)>>(value);
}

}  // namespace

std::span<const TuningValue> tuning_values() {
    using enum TuningValue::Trial;
#define MILLRACE_MEMBER(name) #name, get_member < &Tuning::name>, set_member < &Tuning::name>
    static const std::vector<TuningValue> values{
        {MILLRACE_MEMBER(waves), 1, 16, {1, 3, 4}},
        {MILLRACE_MEMBER(bucket_cost), 1, 200, {3, 16, 40}},
        {MILLRACE_MEMBER(ntt_tile_bits), 1, 11, {9, 10}},
        {MILLRACE_MEMBER(ntt_column_bits), 0, 5, {1, 3}},
        {MILLRACE_MEMBER(ntt_table_bits), 0, 24, {14, 21}},
        {MILLRACE_MEMBER(sort_bins), 1, 8192, {1024, 2048, 8192}},
        {MILLRACE_MEMBER(sort_piece_entries), 1, 1U << 24, {1U << 14, 1U << 18}},
        {MILLRACE_MEMBER(sorts_ahead), 0, 1, {0}, chunked},
        {MILLRACE_MEMBER(sort_bin_entries), 1, 1U << 24, {1U << 11, 1U << 15}, small},
        {MILLRACE_MEMBER(min_slice), 1, 1024, {4, 16, 32}, small},
        {MILLRACE_MEMBER(merge_slice), 2, 64, {2, 8}, small},
        {MILLRACE_MEMBER(fold_steps), 1, 24, {4, 6, 12}, small},
        {MILLRACE_MEMBER(uses_graphs), 0, 1, {0}, small},
        {MILLRACE_MEMBER(min_window_bits), 4, 22},
        {MILLRACE_MEMBER(max_window_bits), 4, 22},
        {MILLRACE_MEMBER(chunk_points), 1U << 15, 1U << 24},
        {MILLRACE_MEMBER(drop_percent), 0, 101},
        {MILLRACE_MEMBER(upload_points), 1, 1U << 24},
        {MILLRACE_MEMBER(spare_bytes), 0, 1024 * gibibyte},
        {MILLRACE_MEMBER(joint_witnesses), 1, 16},
        {MILLRACE_MEMBER(device_bytes), 0, 1024 * gibibyte},
        {MILLRACE_MEMBER(min_economy), 0, 5},
        {MILLRACE_MEMBER(max_multiples), 1, 16},
        {MILLRACE_MEMBER(staging_bytes), 2 * mebibyte, 1024 * gibibyte},
        {MILLRACE_MEMBER(small_key_size), 0, 1U << 24},
        {MILLRACE_MEMBER(max_setup_multiples), 1, 64},
        {MILLRACE_MEMBER(short_table_points), 0, 1U << 20},
        {MILLRACE_MEMBER(batch_chunk_scalars), 1U << 15, 1U << 24},
    };
#undef MILLRACE_MEMBER
    return values;
}

Tuning with_values(Tuning tuning, std::string_view text) {
    while (!text.empty()) {
        const std::string_view item = text.substr(0, text.find(','));
        text.remove_prefix(std::min(text.size(), item.size() + 1));
        const std::string_view name = item.substr(0, item.find('=')),
                               digits = item.substr(std::min(item.size(), name.size() + 1));
        const auto values = tuning_values();
        const auto value =
            std::find_if(values.begin(), values.end(), [&](const TuningValue& each) { return each.name == name; });
        if (value == values.end()) fail(Fault::input, "there is no tuning value '{}'", printable(name));
        std::uint64_t number = 0;
        const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
        if (error != std::errc{} || end != digits.end() || number < value->least || number > value->most)
            fail(Fault::input, "the tuning value {} is '{}', but must be a number from {} to {}", name,
                 printable(digits), value->least, value->most);
        value->set(tuning, number);
    }
    if (tuning.chunk_points % 32 != 0) fail(Fault::input, "the tuning value chunk_points must be a multiple of 32");
    if (tuning.min_window_bits > tuning.max_window_bits)
        fail(Fault::input, "the tuning value min_window_bits must be at most max_window_bits");
    return tuning;
}

std::string changed_values(const Tuning& tuning) {
    std::vector<std::string> items;
    for (const TuningValue& value : tuning_values()) {
        if (value.get(tuning) != value.get(Tuning()))
            items.push_back(fmt::format("{}={}", value.name, value.get(tuning)));
    }
    return fmt::format("{}", fmt::join(items, ","));
}

}  // namespace millrace::cuda
