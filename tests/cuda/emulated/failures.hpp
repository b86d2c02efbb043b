#pragma once

#include <gmock/gmock.h>

#include "common/base/error.hpp"
#include "tests/emulator/emulator.hpp"

namespace millrace::testing {

/// Matches a call that throws an `Error` of this fault, whose message holds the regular expression.
inline auto throws_error(Fault fault, const std::string& pattern) {
    using ::testing::AllOf, ::testing::ContainsRegex, ::testing::Property;
    return ::testing::Throws<Error>(
        AllOf(Property(&Error::fault, fault), Property(&Error::what, ContainsRegex(pattern))));
}

/// Runs what is still queued on any stream, and gives the number of operations.
inline std::size_t run_queued_operations() {
    emulator::take_record();
    // Freeing waits for every stream.
    void* memory = nullptr;
    cudaMalloc(&memory, 1);
    cudaFree(memory);
    return emulator::take_record().executed.size();
}

}  // namespace millrace::testing
