#include "common/config/tables.hpp"

#include <filesystem>
#include <set>

#include <fmt/format.h>
#include "common/base/error.hpp"
#include "common/base/printable.hpp"
#include "common/circuit/name.hpp"
#include "common/config/value.hpp"

namespace millrace {
namespace {

/// One entry of a table, whose fields are checked against those that it may have.
class Entry {
public:
    Entry(std::string_view table, const YAML::Node& name, const ConfigSource& source)
        : source_(source),
          name_(name.Scalar()),
          title_(fmt::format("{}: {}", table, quotable(name_))),
          line_(name.Mark().line + 1) {}

    void read_fields(const YAML::Node& fields, std::initializer_list<std::string_view> known) {
        if (!fields.IsMap())
            refuse(fmt::format("needs indented lines of `field: value`, out of: {}", fmt::join(known, ", ")));
        for (const auto& field : fields) {
            const std::string& name = field.first.Scalar();
            if (std::count(known.begin(), known.end(), name) == 0) {
                fail(Fault::input, "{} has the unknown field '{}'. The fields are: {}",
                     where(field.first.Mark().line + 1), quotable(name), fmt::join(known, ", "));
            }
            add(name, field.second, field.first.Mark().line + 1);
        }
    }

    void add(const std::string& field, const YAML::Node& value, int line) {
        if (!value.IsScalar() || value.Scalar().empty())
            fail(Fault::input, "{}: {} takes a single value", where(line), field);
        if (!fields_.emplace(field, Field{value.Scalar(), line}).second)
            fail(Fault::input, "{}: {} is set twice", where(line), field);
    }

    [[nodiscard]] std::optional<ConfigValue> value(const std::string& field) const {
        const auto found = fields_.find(field);
        if (found == fields_.end()) return std::nullopt;
        return ConfigValue(found->second.text, fmt::format("{}: {}", where(found->second.line), field));
    }

    /// Empty if the field is not set.
    std::string path(const std::string& field) {
        const auto found = fields_.find(field);
        if (found == fields_.end()) return "";
        return found->second.text = (std::filesystem::path(source_.folder) / found->second.text).lexically_normal();
    }

    [[noreturn]] void refuse(std::string_view complaint) const { fail(Fault::input, "{} {}", where(line_), complaint); }

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] int line() const { return line_; }

    [[nodiscard]] std::string to_yaml() const {
        std::vector<std::string> fields;
        fields.reserve(fields_.size());
        for (const auto& [name, field] : fields_)
            fields.push_back(fmt::format("{}: {}", name, yaml_quoted(field.text)));
        return fmt::format("{}: {{{}}}", yaml_quoted(name_), fmt::join(fields, ", "));
    }

private:
    struct Field {
        std::string text;
        int line = 0;
    };

    [[nodiscard]] std::string where(int line) const {
        return fmt::format("{}, line {}: {}", source_.name, line, title_);
    }

    const ConfigSource& source_;
    std::string name_, title_;
    int line_;
    std::map<std::string, Field> fields_;
};

DeclaredCircuit read_circuit(Entry& entry, const YAML::Node& fields, const ConfigSource& source) {
    if (entry.name().find('/') != std::string::npos) entry.refuse("cannot name a circuit, since it has a slash");
    check_circuit_name(entry.name(), fmt::format("{}, line {}: ", source.name, entry.line()));
    if (fields.IsScalar()) {
        entry.add("key", fields, entry.line());
    } else {
        entry.read_fields(fields, {"key", "r1cs", "wasm", "witness_program", "vkey", "filecoin", "priority"});
    }
    DeclaredCircuit circuit{entry.path("key"), entry.path("r1cs"), entry.path("wasm"), entry.path("witness_program"),
                            entry.path("vkey")};
    if (const auto id = entry.value("filecoin")) circuit.filecoin = id->text_or_none();
    if (const auto priority = entry.value("priority")) circuit.priority = priority->priority();
    if (circuit.key.empty()) entry.refuse("needs a key");
    if (!circuit.wasm.empty() && !circuit.witness_program.empty())
        entry.refuse("has both a wasm and a witness_program. Keep one");
    return circuit;
}

UserLimits read_limits(Entry& entry, const YAML::Node& fields) {
    constexpr std::size_t max_name_bytes = 128;
    const std::string& whose = entry.name();
    const bool names_one = (whose.starts_with("user ") || whose.starts_with("token ")) &&
                           whose.find(' ') == whose.rfind(' ') && whose.back() != ' ';
    if (whose != "default" && (!names_one || whose.size() > max_name_bytes || printable(whose) != whose))
        entry.refuse("must be `default`, `user NAME` or `token NAME`");
    entry.read_fields(fields, {"priority", "queued_partitions"});
    UserLimits limits;
    if (const auto priority = entry.value("priority")) limits.priority = priority->priority();
    if (const auto count = entry.value("queued_partitions")) limits.queued_partitions = count->count(100'000'000);
    return limits;
}

}  // namespace

std::string read_table(std::string_view key, const YAML::Node& table, const ConfigSource& source, Config& config) {
    // Null is what remains when every entry is commented out.
    if (!table.IsMap() && !table.IsNull())
        fail(Fault::input, "{}, line {}: {} takes indented lines that each begin with `NAME:`", source.name,
             table.Mark().line + 1, key);
    std::set<std::string> lines;
    for (const auto& item : table) {
        Entry entry(key, item.first, source);
        const bool is_new = key == "circuits"
                                ? config.circuits.emplace(entry.name(), read_circuit(entry, item.second, source)).second
                                : config.limits.emplace(entry.name(), read_limits(entry, item.second)).second;
        if (!is_new) entry.refuse("is listed twice");
        lines.insert(entry.to_yaml());
    }
    return fmt::format("{{{}}}", fmt::join(lines, ", "));
}

}  // namespace millrace
