#pragma once

#include <mutex>
#include <optional>

#include "common/filecoin/poseidon/definition.hpp"

namespace millrace::filecoin {

/// A value for each instance of Poseidon, made by the first thread that asks for it.
template <class Value>
class OnceEach {
public:
    template <class Make>
    const Value& get(Poseidon hash, const Make& make) {
        const auto index = static_cast<std::size_t>(hash);
        std::call_once(made_.at(index), [&] { values_[index].emplace(make()); });
        return *values_[index];
    }

private:
    std::array<std::once_flag, poseidon_count> made_;
    std::array<std::optional<Value>, poseidon_count> values_;
};

}  // namespace millrace::filecoin
