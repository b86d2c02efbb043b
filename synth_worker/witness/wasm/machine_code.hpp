#pragma once

#include "common/os/page_mapping.hpp"
#include "synth_worker/witness/wasm/translator.hpp"

namespace millrace::wasm {

/// A whole module as x86-64 code, in memory that was never writable in this process and can no longer change.
class MachineCode {
public:
    /// Translates on all threads. Code of more than `max_bytes` is a `Fault::input`.
    MachineCode(const Module& module, const Shortcuts& shortcuts, std::uint64_t max_bytes);

    [[nodiscard]] Entry entry() const { return reinterpret_cast<Entry>(mapping_.data()); }
    [[nodiscard]] const std::byte* function(std::uint32_t index) const { return mapping_.data() + starts_.at(index); }
    [[nodiscard]] const TableEntry* table() const { return table_.data(); }
    [[nodiscard]] std::uint64_t size_bytes() const { return mapping_.size(); }

private:
    PageMapping mapping_;
    std::vector<std::uint32_t> starts_;
    std::vector<TableEntry> table_;
};

}  // namespace millrace::wasm
