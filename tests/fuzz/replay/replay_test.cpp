#include <gtest/gtest.h>

#include "tests/fuzz/target.hpp"

namespace millrace::fuzz {
namespace {

TEST(FuzzTargets, EveryParserKeepsItsPropertiesOnItsSeedsAndAcceptsSome) {
    ASSERT_FALSE(targets().empty());
    for (const auto& [name, target] : targets()) {
        for (const Parser& parser : target()) {
            SCOPED_TRACE(fmt::format("{}: {}", name, parser.name));
            unsigned accepted = 0;
            for (const std::string& seed : parser.seeds()) EXPECT_NO_THROW(accepted += accepts(parser, seed) ? 1 : 0);
            EXPECT_GT(accepted, 0U);
        }
    }
}

}  // namespace
}  // namespace millrace::fuzz
