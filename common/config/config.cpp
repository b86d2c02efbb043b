#include "common/config/config.hpp"

#include <fmt/format.h>
#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>

#include <filesystem>
#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/config/keys.hpp"
#include "common/config/tables.hpp"
#include "common/os/descriptor.hpp"

namespace millrace {
namespace {

constexpr std::uint64_t max_file_bytes = mebibyte;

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
        // After a colon, yaml-cpp quotes the file.
        fail(Fault::input, "{}, line {}: not valid YAML: {}", name, error.mark.line + 1,
             error.msg.substr(0, error.msg.find(':')));
    }
}

}  // namespace

Config parse_config(const std::string& yaml, const std::string& name, const std::string& folder) {
    const YAML::Node root = only_document(yaml, name);
    Config config;
    if (root.IsNull()) return config;
    if (!root.IsMap()) fail(Fault::input, "{}, line {}: expected lines of `key: value`", name, root.Mark().line + 1);

    const auto keys = config_keys();
    std::map<std::string, int> first_lines;
    for (const auto& entry : root) {
        const std::string& spelling = entry.first.Scalar();
        const int line = entry.first.Mark().line + 1;
        const auto key =
            std::find_if(keys.begin(), keys.end(), [&](const ConfigKey& known) { return known.name == spelling; });
        if (key == keys.end() && !is_table(spelling)) {
            std::string known;
            for (const ConfigKey& other : keys) known += fmt::format("{}{}", known.empty() ? "" : ", ", other.name);
            fail(Fault::input, "{}, line {}: unknown key '{}'. The keys are: {}, {}", name, line, quotable(spelling),
                 known, fmt::join(table_keys, ", "));
        }
        const std::string where = fmt::format("{}, line {}: {}", name, line, spelling);
        if (const auto [first, is_new] = first_lines.emplace(spelling, line); !is_new) {
            fail(Fault::input, "{} was already set on line {}", where, first->second);
        }
        if (is_table(spelling)) {
            config.written[spelling] = read_table(spelling, entry.second, {name, folder}, config);
            continue;
        }
        if (entry.second.IsNull()) fail(Fault::input, "{} has no value", where);
        if (!entry.second.IsScalar()) fail(Fault::input, "{} takes a single value", where);
        key->read(ConfigValue(entry.second.Scalar(), where), config);
        config.written[spelling] = yaml_quoted(entry.second.Scalar());
    }
    return config;
}

std::string config_to_yaml(const Config& config) {
    std::string yaml;
    for (const auto& [key, value] : config.written) yaml += fmt::format("{}: {}\n", key, value);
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
    return parse_config(yaml, name, std::filesystem::absolute(chosen).parent_path());
}

}  // namespace millrace
