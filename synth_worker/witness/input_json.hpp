#pragma once

#include <string>
#include <vector>

#include "common/algebra/bigint.hpp"
#include "common/formats/json.hpp"
#include "synth_worker/witness/witness_source.hpp"

namespace millrace::witness {

struct InputSignal {
    /// As circom spells it: `a`, or `points[1].x` for a field of a bus.
    std::string name;
    /// Flattened, and below the prime.
    std::vector<Scalar> values;
};

/// An input.json, with every value read exactly. No message or warning quotes a value.
class InputJson {
public:
    /// Faults are `Fault::input`. Values past `prime`, which must be at least 2, are reduced with a warning in `log`.
    InputJson(const MappedFile& file, const Scalar& prime, const Limits& limits, OwnerLog& log);

    /// An upper bound on the memory for reading the file, found without parsing it.
    static std::uint64_t memory_bytes(const MappedFile& file, bool for_program, const Limits& limits);

    /// In the file's order. None repeats, or is a part of another.
    [[nodiscard]] const std::vector<InputSignal>& signals() const { return signals_; }

    /// The same structure as strict JSON, with every value as a decimal string.
    [[nodiscard]] std::string plain_text() const;

private:
    void collect(const Json& node, const std::string& name);
    void flatten(const Json& node, std::vector<std::size_t>& indices);
    void check_no_overlap() const;

    std::string file_name_;
    Scalar prime_;
    Json root_;
    std::vector<InputSignal> signals_;
    std::size_t reduced_values_ = 0;
    std::string first_reduced_;
};

/// A signal's name for a message: quoted, escaped and of bounded length.
std::string quoted_signal(std::string_view name);

}  // namespace millrace::witness
