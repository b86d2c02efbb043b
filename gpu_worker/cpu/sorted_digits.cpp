#include "gpu_worker/cpu/sorted_digits.hpp"

#include <cstdlib>
#include <utility>

#include "common/parallel/parallel.hpp"

namespace millrace {
namespace {

constexpr std::size_t chunk_bases = 4096;

unsigned choose_log_range(unsigned log_buckets, std::size_t wanted_ranges) {
    constexpr int min_log_range = 7, max_log_range = 12;
    const int wanted = static_cast<int>(log_buckets) - static_cast<int>(std::bit_width(wanted_ranges));
    return std::min<unsigned>(log_buckets, std::clamp(wanted, min_log_range, max_log_range));
}

}  // namespace

SortedDigits::SortedDigits(const TablePlan& plan, std::span<const std::uint32_t> scalar_of_base,
                           std::span<const SignedScalar> scalars, std::size_t wanted_ranges, std::span<Digit> memory)
    : log_range_(choose_log_range(plan.width - 1, wanted_ranges)),
      range_count_(std::size_t{1} << (plan.width - 1 - log_range_)),
      digits_(memory),
      starts_((plan.wide_bases.size() + chunk_bases - 1) / chunk_bases * (range_count_ + 2)) {
    std::vector<DigitReader> readers;
    for (unsigned first = 0; first < TablePlan::scalar_bits; first += plan.width) {
        readers.emplace_back(first, std::min(plan.width, TablePlan::scalar_bits - first));
    }
    parallel_ranges(plan.wide_bases.size(), chunk_bases, [&](std::size_t begin, std::size_t end) {
        const auto for_each_digit = [&, log_range = log_range_, zeros = range_count_](const auto& visit) {
            auto multiple = static_cast<std::uint32_t>(begin * readers.size());
            for (const std::uint32_t base : std::span(plan.wide_bases).subspan(begin, end - begin)) {
                const SignedScalar& scalar = scalars[scalar_of_base[base]];
                if (scalar.word.is_zero()) {
                    multiple += readers.size();
                    continue;
                }
                const bool negative = scalar.is_negative();
                for (const DigitReader& reader : readers) {
                    const std::int64_t digit = reader.digit(scalar);
                    const auto bucket = static_cast<std::size_t>(std::abs(digit) - 1);
                    const auto in_range = static_cast<std::uint16_t>(bucket & ((1U << log_range) - 1));
                    visit(std::min(bucket >> log_range, zeros), Digit{multiple++, in_range, (digit < 0) != negative});
                }
            }
        };
        // Entry r + 1 counts range r, then is its cursor, and so ends as the start of the next.
        std::uint32_t* const starts = &starts_[begin / chunk_bases * (range_count_ + 2)];
        for_each_digit([&](std::size_t range, const Digit&) { ++starts[range + 1]; });
        starts[0] = static_cast<std::uint32_t>(begin * readers.size());
        std::uint32_t placed = starts[0];
        for (std::size_t range = 0; range <= range_count_; ++range) placed += std::exchange(starts[range + 1], placed);
        for_each_digit([&](std::size_t range, const Digit& digit) { memory[starts[range + 1]++] = digit; });
    });
}

}  // namespace millrace
