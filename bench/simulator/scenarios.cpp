#include "bench/simulator/host_model.hpp"

namespace millrace::simulator {

std::vector<NamedScenario> standard_scenarios() {
    constexpr double fast_s = 3.7 / 4;
    const std::vector<Node> two_by_four{{48, 100, 4}, {48, 100, 4}};
    // A 32 GiB PoRep partition, as `millrace bench --filecoin porep-32g --synthesis` measures it.
    const Synthesis native{.seconds = 0.17,
                           .witness_share = 0,
                           .matrices_bytes = 0,
                           .witness_bytes = 16 * mebibyte,
                           .lease_bytes = 554'000'000,
                           .filled_bytes = 543'000'000};
    return {
        {"native: 1 device, 0.93 s, 8 cores", {.nodes = {{8, 200, 1}}, .kernels_s = fast_s, .synthesis = native}},
        {"native: 2 nodes x 4 devices, 0.93 s", {.nodes = two_by_four, .kernels_s = fast_s, .synthesis = native}},
        {"native: 2 x 4 devices, 0.93 s, budget of 16 GiB",
         {.nodes = two_by_four, .kernels_s = fast_s, .synthesis = native, .budget_bytes = 16 * gibibyte}},
        {"1 device, 0.93 s, 8 cores", {.nodes = {{8, 200, 1}}, .kernels_s = fast_s}},
        {"1 device, 3.7 s", {}},
        {"1 device, 0.93 s", {.kernels_s = fast_s}},
        {"1 device, 0.93 s, budget of 2 TiB", {.kernels_s = fast_s, .budget_bytes = 2048 * gibibyte}},
        {"1 device, 0.93 s, synthesis asks for 1 GB/s", {.kernels_s = fast_s, .synthesis = {.gb_s = 1}}},
        {"1 device, 0.93 s, plain vectors", {.kernels_s = fast_s, .synthesis = {.filled_bytes = 16 * gibibyte}}},
        {"1 device, 3.7 s, budget of 128 GiB", {.budget_bytes = 128 * gibibyte}},
        {"1 device, 3.7 s, 8 cores", {.nodes = {{8, 200, 1}}}},
        {"2 nodes x 4 devices, 3.7 s", {.nodes = two_by_four}},
        {"2 nodes x 4 devices, 0.93 s", {.nodes = two_by_four, .kernels_s = fast_s}},
        {"2 nodes x 4 devices, 3.7 s, budget of 256 GiB", {.nodes = two_by_four, .budget_bytes = 256 * gibibyte}},
        {"2 nodes x 4 devices, 3.7 s, synthesis takes 5 s", {.nodes = two_by_four, .synthesis = {.seconds = 5}}},
        {"2 nodes, one with no device, 3.7 s", {.nodes = {{48, 100, 1}, {48, 100, 0}}}},
    };
}

}  // namespace millrace::simulator
