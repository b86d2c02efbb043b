#include "common/config/config.hpp"

#include <fmt/format.h>
#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>

#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/os/descriptor.hpp"
#include "common/segment/partition_shape.hpp"

namespace millrace {
namespace {

constexpr std::uint64_t max_file_bytes = mebibyte;
constexpr unsigned max_workers = 256;
constexpr unsigned max_timeout_s = 24 * 60 * 60;

/// In lower case and trimmed.
std::string normalised(std::string text) {
    for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    text.erase(text.find_last_not_of(" \t\r\n") + 1);
    return text.erase(0, text.find_first_not_of(" \t\r\n"));
}

/// One key's value, read as whatever the key takes.
class Value {
public:
    Value(const YAML::Node& node, std::string where) : where_(std::move(where)) {
        if (node.IsNull()) fail(Fault::input, "{} has no value", where_);
        if (!node.IsScalar()) fail(Fault::input, "{} takes a single value", where_);
        written_ = printable(node.Scalar());
        text_ = normalised(node.Scalar());
    }

    [[nodiscard]] bool is_auto() const { return text_ == "auto"; }

    [[nodiscard]] std::string one_of(std::initializer_list<std::string_view> choices) const {
        if (std::find(choices.begin(), choices.end(), text_) != choices.end()) return text_;
        fail(Fault::input, "{} is '{}', but must be one of: {}", where_, written_, fmt::join(choices, ", "));
    }

    [[nodiscard]] bool flag() const {
        const std::string word = one_of({"true", "false", "yes", "no", "on", "off"});
        return word == "true" || word == "yes" || word == "on";
    }

    [[nodiscard]] unsigned count(unsigned max, unsigned min = 1) const {
        unsigned number = 0;
        const char* const end = text_.data() + text_.size();
        const auto parsed = std::from_chars(text_.data(), end, number);
        if (parsed.ec == std::errc{} && parsed.ptr == end && number >= min && number <= max) return number;
        fail(Fault::input, "{} is '{}', but must be a whole number from {} to {}", where_, written_, min, max);
    }

    [[nodiscard]] std::uint64_t size(std::uint64_t min, std::uint64_t max) const {
        const auto bytes = parse_bytes(text_);
        if (!bytes) {
            fail(Fault::input, "{} is '{}', but must be a size with its unit, such as 512 MiB or 1.5 GB", where_,
                 written_);
        }
        if (*bytes < min)
            fail(Fault::input, "{} is '{}', but must be at least {}", where_, written_, format_bytes(min));
        if (*bytes > max) fail(Fault::input, "{} is '{}', but must be at most {}", where_, written_, format_bytes(max));
        return *bytes;
    }

    [[nodiscard]] std::uint64_t duration_ms() const {
        const auto ms = parse_duration_ms(text_);
        if (ms && *ms >= 1000) return *ms;
        fail(Fault::input, "{} is '{}', but must be a time of at least a second with its unit, such as 12h or 7d",
             where_, written_);
    }

    /// Empty for `sqlite`. No message quotes it, since it may hold a password.
    [[nodiscard]] std::string store_url() const {
        if (text_ == "sqlite") return "";
        if (!written_.starts_with("postgresql://") && !written_.starts_with("postgres://"))
            fail(Fault::input, "{} must be sqlite, or a URL such as postgresql://millrace@db.example/millrace", where_);
        const std::string_view rest = std::string_view(text_).substr(text_.find("//") + 2);
        const std::size_t at =
            rest.substr(0, rest.find('/') == rest.npos ? rest.npos : rest.find('?', rest.find('/'))).rfind('@');
        if ((at != rest.npos && rest.find(':') < at) || rest.find("password=") != rest.npos) {
            fail(
                Fault::input,
                "{} holds a password, which other users could read. Put it in a file that only the cluster's user can, "
                "and end the URL with ?passfile=PATH",
                where_);
        }
        return written_;
    }

    /// As it is written, but empty for `none` or `off`.
    [[nodiscard]] std::string text_or_none() const { return text_ == "none" || text_ == "off" ? "" : written_; }

private:
    std::string where_, written_, text_;
};

struct Key {
    std::string_view name;
    void (*read)(const Value&, Config&);
};

constexpr std::array<Key, 30> keys{{
    {"store", [](const Value& value, Config& config) { config.store_url = value.store_url(); }},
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
    {"segment_size",
     [](const Value& value, Config& config) {
         constexpr std::uint64_t page = 4 * kibibyte;
         if (!value.is_auto())
             config.segment_bytes = (value.size(min_segment_bytes, gibibyte) + page - 1) / page * page;
     }},
}};

/// At a token that begins no value, such as a stray comma, yaml-cpp finds empty documents for ever.
class StallCheck final : public YAML::EventHandler {
public:
    void OnDocumentStart(const YAML::Mark& mark) override {
        if (mark.pos == last_position_) throw YAML::ParserException(mark, "a stray character");
        last_position_ = mark.pos;
    }
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
    void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
    void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
    void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
    void OnSequenceEnd() override {}
    void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
    void OnMapEnd() override {}

private:
    int last_position_ = -1;
};

YAML::Node only_document(std::string yaml, const std::string& name) {
    // YAML counts a lone CR as a line break, but yaml-cpp does not: after a comment it would skip the whole file.
    if (yaml.find('\n') == std::string::npos) std::replace(yaml.begin(), yaml.end(), '\r', '\n');
    // Pasted text has no-break spaces, which YAML takes for letters. Two bytes for two keep UTF-16 in step.
    for (std::size_t at = 0; (at = yaml.find("\xC2\xA0", at)) != std::string::npos;) yaml.replace(at, 2, "  ");
    try {
        std::istringstream stream(yaml);
        StallCheck check;
        for (YAML::Parser parser(stream); parser.HandleNextDocument(check);) continue;
        YAML::Node found;
        for (const YAML::Node& document : YAML::LoadAll(yaml)) {
            if (document.IsNull()) continue;
            if (!found.IsNull()) {
                fail(Fault::input, "{}, line {}: a second YAML document begins", name, document.Mark().line + 1);
            }
            found.reset(document);
        }
        return found;
    } catch (const YAML::Exception& error) {
        fail(Fault::input, "{}, line {}: not valid YAML: {}", name, error.mark.line + 1, printable(error.msg));
    }
}

}  // namespace

Config parse_config(const std::string& yaml, const std::string& name) {
    const YAML::Node root = only_document(yaml, name);
    Config config;
    if (root.IsNull()) return config;
    if (!root.IsMap()) fail(Fault::input, "{}, line {}: expected lines of `key: value`", name, root.Mark().line + 1);

    std::map<std::string, int> first_lines;
    for (const auto& entry : root) {
        const std::string& spelling = entry.first.Scalar();
        const int line = entry.first.Mark().line + 1;
        const auto* key =
            std::find_if(keys.begin(), keys.end(), [&](const Key& known) { return known.name == spelling; });
        if (key == keys.end()) {
            std::string known;
            for (const Key& other : keys) known += fmt::format("{}{}", known.empty() ? "" : ", ", other.name);
            fail(Fault::input, "{}, line {}: unknown key '{}'. The keys are: {}", name, line, printable(spelling),
                 known);
        }
        const std::string where = fmt::format("{}, line {}: {}", name, line, spelling);
        if (const auto [first, is_new] = first_lines.emplace(spelling, line); !is_new) {
            fail(Fault::input, "{} was already set on line {}", where, first->second);
        }
        key->read(Value(entry.second, where), config);
        config.written[spelling] = entry.second.Scalar();
    }
    return config;
}

std::string config_to_yaml(const Config& config) {
    // yaml-cpp's emitter would replace bytes that are not UTF-8, which a path may have.
    std::string yaml;
    for (const auto& [key, value] : config.written) {
        yaml += key + ": \"";
        for (const char& letter : value) {
            if (letter == '"' || letter == '\\') yaml += '\\';
            yaml += printable({&letter, 1});
        }
        yaml += "\"\n";
    }
    // Unescaped, a no-break space would be read as two spaces.
    for (std::size_t at = 0; (at = yaml.find("\xC2\xA0", at)) != std::string::npos;) yaml.replace(at, 2, "\\xa0");
    return yaml;
}

std::string config_path(const std::string& path) {
    const char* variable = std::getenv("MILLRACE_CONFIG");
    return path.empty() && variable != nullptr ? variable : path;
}

Config load_config(const std::string& path) {
    const std::string chosen = config_path(path);
    if (chosen.empty()) return {};

    const std::string name = printable(chosen);
    std::ifstream file(chosen, std::ios::binary);
    if (!file) fail_with_errno(Fault::input, "read the configuration", name);
    std::string yaml(max_file_bytes + 1, '\0');
    yaml.resize(file.read(yaml.data(), yaml.size()).gcount());
    if (file.bad()) fail_with_errno(Fault::input, "read the configuration", name);
    if (yaml.size() > max_file_bytes) {
        fail(Fault::input, "{} is too large for a configuration: over {}", name, format_bytes(max_file_bytes));
    }
    return parse_config(yaml, name);
}

}  // namespace millrace
