#include "common/formats/json.hpp"

#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/serialize.hpp>

#include "common/base/printable.hpp"
#include "common/formats/file_kind.hpp"
#include "common/formats/text_encoding.hpp"

namespace millrace {
namespace {

/// Boost.JSON's own tree turns long integers into doubles, so its parser's events build ours instead.
class TreeBuilder {
public:
    using Text = boost::json::string_view;
    using Code = boost::json::error_code;

    static constexpr std::size_t max_object_size = -1, max_array_size = -1, max_key_size = -1, max_string_size = -1;

    explicit TreeBuilder(const JsonOptions& options) : options_(options) {}

    [[nodiscard]] bool is_too_large() const { return values_ > options_.max_values; }
    Json& root() { return open_.front().items.front(); }
    [[nodiscard]] const std::string& repeated_key() const { return repeated_key_; }

    bool on_document_begin(Code&) { return open(Json::Kind::array); }
    static bool on_document_end(Code&) { return true; }
    bool on_array_begin(Code&) { return open(Json::Kind::array); }
    bool on_array_end(std::size_t, Code&) { return close(); }
    bool on_object_begin(Code&) { return open(Json::Kind::object); }

    bool on_object_end(std::size_t, Code& code) {
        std::vector<std::string> keys = open_.back().keys;
        std::sort(keys.begin(), keys.end());
        const auto repeated = std::adjacent_find(keys.begin(), keys.end());
        if (repeated == keys.end()) return close();
        repeated_key_ = json_quoted(*repeated);
        code = boost::json::error::syntax;
        return false;
    }

    bool on_key_part(Text part, std::size_t, Code&) { return append(part); }
    bool on_key(Text part, std::size_t, Code&) {
        open_.back().keys.push_back(take(part));
        return true;
    }

    bool on_string_part(Text part, std::size_t, Code&) { return append(part); }
    bool on_string(Text part, std::size_t, Code&) { return add(Json::Kind::string, part); }
    bool on_number_part(Text part, Code&) { return append(part); }
    bool on_int64(std::int64_t value, Text part, Code&) { return fold(value) || add(Json::Kind::number, part); }
    bool on_uint64(std::uint64_t, Text part, Code&) { return add(Json::Kind::number, part); }
    bool on_double(double, Text part, Code&) { return add(Json::Kind::number, part); }
    bool on_bool(bool value, Code&) { return add(Json::Kind::boolean, value ? "true" : "false"); }
    bool on_null(Code&) { return add(Json::Kind::null, ""); }
    static bool on_comment_part(Text, Code&) { return true; }
    static bool on_comment(Text, Code&) { return true; }

private:
    bool open(Json::Kind kind) {
        open_.push_back({.kind = kind});
        return true;
    }

    bool close() {
        Json done = std::move(open_.back());
        open_.pop_back();
        return push(std::move(done));
    }

    bool push(Json value) {
        Json& parent = open_.back();
        if (parent.kind == Json::Kind::bytes) {
            values_ += parent.text.size();
            if (is_too_large()) return false;
            parent.kind = Json::Kind::array;
            for (const unsigned char byte : std::exchange(parent.text, {}))
                parent.items.push_back({.kind = Json::Kind::number, .text = std::to_string(byte)});
        }
        parent.items.push_back(std::move(value));
        ++values_;
        return !is_too_large();
    }

    bool fold(std::int64_t value) {
        Json& parent = open_.back();
        if (!options_.folds_bytes || value < 0 || value > UINT8_MAX || parent.kind == Json::Kind::object ||
            !parent.items.empty() || open_.size() == 1) {
            return false;
        }
        parent.kind = Json::Kind::bytes;
        parent.text.push_back(static_cast<char>(value));
        pending_.clear();
        return true;
    }

    bool append(Text part) {
        pending_.append(part.data(), part.size());
        return true;
    }

    std::string take(Text last_part) {
        append(last_part);
        return std::exchange(pending_, {});
    }

    bool add(Json::Kind kind, Text last_part) { return push({.kind = kind, .text = take(last_part)}); }

    JsonOptions options_;
    std::size_t values_ = 0;
    /// The containers being read, outermost first, under one that holds the document.
    std::vector<Json> open_;
    std::string pending_;
    std::string repeated_key_;
};

}  // namespace

const Json* Json::find(std::string_view key) const {
    const auto found = std::find(keys.begin(), keys.end(), key);
    return found == keys.end() ? nullptr : &items[found - keys.begin()];
}

Json read_json(const MappedFile& file) {
    const FileKind kind = kind_of(file);
    if (kind != FileKind::json && kind != FileKind::unknown) fail_as_wrong_kind(file, FileKind::json);
    std::string text = to_utf8(file.bytes());
    // Older releases of rapidsnark wrote their whole buffer.
    text.erase(text.find_last_not_of('\0') + 1);
    file.check_unchanged();
    return parse_json(text, file.name());
}

Json parse_json(std::string_view text, const std::string& name, const JsonOptions& options) {
    boost::json::parse_options syntax;
    syntax.allow_comments = true;
    syntax.allow_trailing_commas = true;
    syntax.allow_invalid_utf8 = true;  // A remark in a legacy encoding changes no number.
    boost::json::basic_parser<TreeBuilder> parser(syntax, options);
    boost::json::error_code code;
    const std::size_t consumed = parser.write_some(false, text.data(), text.size(), code);
    if (parser.handler().is_too_large()) fail(Fault::input, "{} has more than {} values", name, options.max_values);
    if (!code && consumed == text.size()) return std::move(parser.handler().root());

    if (!parser.handler().repeated_key().empty()) {
        fail(Fault::input, "{} has the key {} twice", name, printable(parser.handler().repeated_key()));
    }
    if (text.starts_with("```")) fail(Fault::input, "{} is wrapped in a Markdown fence. Remove the ``` lines.", name);
    if (code == boost::json::error::incomplete) {
        fail(Fault::input, "{} is truncated: it ends before its JSON is complete", name);
    }
    const auto line = 1 + std::count(text.data(), text.data() + std::min(consumed, text.size()), '\n');
    fail(Fault::input, "{} is not valid JSON: {} on line {}", name,
         code ? code.message() : "more text follows the value", line);
}

std::string json_quoted(std::string_view text) {
    return boost::json::serialize(boost::json::string_view(valid_utf8(text)));
}

}  // namespace millrace
