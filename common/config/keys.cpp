#include "common/config/keys.hpp"

#include <array>

#include "common/base/units.hpp"
#include "common/segment/partition_shape.hpp"

namespace millrace {
namespace {

using Value = ConfigValue;

constexpr unsigned max_workers = 256;
constexpr unsigned max_timeout_s = 24 * 60 * 60;

constexpr std::array<ConfigKey, 34> all_keys{{
    {"store", [](const Value& value, Config& config) { config.store_url = value.store_url(); }},
    {"farm_key_file", [](const Value& value, Config& config) { config.farm_key_file = value.text_or_none(); }},
    {"host_name",
     [](const Value& value, Config& config) { config.host_name = value.is_auto() ? "" : value.text_or_none(); }},
    {"claim_timeout_seconds",
     [](const Value& value, Config& config) { config.claim_timeout_s = value.count(max_timeout_s, 2); }},
    {"max_queued_partitions",
     [](const Value& value, Config& config) { config.max_queued_partitions = value.count(100'000'000); }},
    {"keep_results", [](const Value& value, Config& config) { config.keep_results_ms = value.duration_ms(); }},
    {"stall_timeout_seconds",
     [](const Value& value, Config& config) { config.stall_timeout_s = value.count(max_timeout_s); }},
    {"stop_timeout_seconds",
     [](const Value& value, Config& config) { config.stop_timeout_s = value.count(max_timeout_s); }},
    {"client_group", [](const Value& value, Config& config) { config.client_group = value.text_or_none(); }},
    {"admin_group", [](const Value& value, Config& config) { config.admin_group = value.text_or_none(); }},
    {"http_listen", [](const Value& value, Config& config) { config.http_listen = value.text_or_none(); }},
    {"http_tokens_file", [](const Value& value, Config& config) { config.http_tokens_file = value.text_or_none(); }},
    {"http_max_upload",
     [](const Value& value, Config& config) { config.http_max_upload_bytes = value.size(kibibyte, UINT64_MAX); }},
    {"http_max_connections",
     [](const Value& value, Config& config) { config.http_max_connections = value.count(65'536); }},
    {"http_timeout_seconds",
     [](const Value& value, Config& config) { config.http_timeout_s = value.count(max_timeout_s); }},
    {"grpc_listen", [](const Value& value, Config& config) { config.grpc_listen = value.text_or_none(); }},
    {"grpc_allow", [](const Value& value, Config& config) { config.grpc_allow = value.text_or_none(); }},
    {"backend",
     [](const Value& value, Config& config) {
         config.backend = value.one_of({"auto", "cuda", "cpu"});
     }},
    {"vectors",
     [](const Value& value, Config& config) {
         config.packed_vectors = value.one_of({"packed", "plain"}) == "packed";
     }},
    {"threads",
     [](const Value& value, Config& config) {
         if (!value.is_auto()) config.threads = value.count(max_threads);
     }},
    {"synth_workers",
     [](const Value& value, Config& config) {
         if (!value.is_auto()) config.synth_workers = value.count(max_workers);
     }},
    {"synthesis_slots",
     [](const Value& value, Config& config) {
         if (!value.is_auto()) config.synthesis_slots = value.count(max_workers);
     }},
    {"workers_per_device",
     [](const Value& value, Config& config) { config.workers_per_device = value.count(max_workers); }},
    {"memory_budget",
     [](const Value& value, Config& config) {
         if (!value.is_auto()) config.memory_budget_bytes = value.size(kibibyte, UINT64_MAX);
     }},
    {"precompute", [](const Value& value, Config& config) { config.precompute = value.flag(); }},
    {"placement", [](const Value& value, Config& config) { config.placement = value.flag(); }},
    {"huge_pages", [](const Value& value, Config& config) { config.huge_pages = value.flag(); }},
    {"timeline", [](const Value& value, Config& config) { config.timeline = value.flag(); }},
    {"pin_segments", [](const Value& value, Config& config) { config.pin_segments = value.flag(); }},
    {"device_timeout_seconds",
     [](const Value& value, Config& config) { config.device_timeout_s = value.count(max_timeout_s); }},
    {"witness_memory",
     [](const Value& value, Config& config) { config.witness_memory_bytes = value.size(mebibyte, UINT64_MAX); }},
    {"witness_timeout_seconds",
     [](const Value& value, Config& config) { config.witness_timeout_s = value.count(max_timeout_s); }},
    {"filecoin_params", [](const Value& value, Config& config) { config.filecoin_params = value.folder_or_none(); }},
    {"segment_size",
     [](const Value& value, Config& config) {
         constexpr std::uint64_t page = 4 * kibibyte;
         if (!value.is_auto())
             config.segment_bytes = (value.size(min_segment_bytes, gibibyte) + page - 1) / page * page;
     }},
}};

}  // namespace

std::span<const ConfigKey> config_keys() { return all_keys; }

}  // namespace millrace
