#include "bench/gpu/kernel_table.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>

namespace millrace::bench {

std::string kernel_name(const std::string& symbol) {
    const std::unique_ptr<char, void (*)(void*)> demangled(
        abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
    if (!demangled) return symbol;
    const std::string_view whole = demangled.get();
    // The name ends at its template arguments, or else at its one parameter. "(anonymous namespace)" may come earlier.
    std::string_view name = whole.substr(0, std::min(whole.find('<'), whole.rfind('(')));
    name.remove_prefix(name.find_last_of(": ") + 1);
    return std::string(name) + (whole.find("QuadraticField") == std::string_view::npos ? "" : " G2");
}

std::string kernel_table(std::span<const KernelRun> runs) {
    struct Total {
        double ms = 0;
        unsigned launches = 0;
    };
    std::map<std::string, Total> totals;
    double all_ms = 0;
    for (const KernelRun& run : runs) {
        const double ms = static_cast<double>(run.end_ns - run.start_ns) / 1e6;
        Total& total = totals[kernel_name(run.symbol)];
        total = {total.ms + ms, total.launches + 1};
        all_ms += ms;
    }
    std::vector<std::pair<std::string, Total>> rows(totals.begin(), totals.end());
    std::ranges::sort(rows, std::greater(), [](const auto& row) { return row.second.ms; });
    std::string table;
    for (const auto& [name, total] : rows) {
        table += fmt::format("  {:<22} {:>10.3f} ms {:>5.1f}% {:>5} launches\n", name, total.ms,
                             100 * total.ms / all_ms, total.launches);
    }
    return table;
}

}  // namespace millrace::bench
