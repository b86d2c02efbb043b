#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "common/os/descriptor.hpp"

namespace millrace::store {

/// The folder of derived keys. It is a cache: any file may be deleted at any time. A key's `content` is that of its
/// `CircuitFiles`, and an empty file beside it holds each device's verdict.
class DerivedKeys {
public:
    enum class Verdict : std::uint8_t { none, chosen, rejected };

    /// Touches nothing until a key is derived.
    explicit DerivedKeys(std::filesystem::path folder) : folder_(std::move(folder)) {}

    /// Empty if there is none.
    [[nodiscard]] Descriptor open(const std::string& content) const;

    /// An empty file, in the place of any earlier draft. `keep_draft` makes it a key.
    [[nodiscard]] Descriptor create_draft() const;
    void keep_draft(const std::string& content) const;
    void erase_draft() const;

    [[nodiscard]] Verdict verdict(const std::string& content, const std::string& device) const;
    void set_verdict(const std::string& content, const std::string& device, Verdict verdict) const;

    /// The verdicts stay.
    void erase(const std::string& content) const;
    /// The draft stays too.
    void erase_all_but(const std::set<std::string>& contents) const;

private:
    std::filesystem::path folder_;
};

}  // namespace millrace::store
