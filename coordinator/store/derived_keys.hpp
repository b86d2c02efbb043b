#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "common/os/descriptor.hpp"

namespace millrace::store {

/// The folder of derived keys. It is a cache: any file may be deleted at any time. A key's `content` is that of its
/// `CircuitFiles`, and the end of its file's name says what is known of it.
class DerivedKeys {
public:
    struct File {
        Descriptor descriptor;
        bool is_chosen = false;
    };

    /// Touches nothing until a key is derived.
    explicit DerivedKeys(std::filesystem::path folder) : folder_(std::move(folder)) {}

    [[nodiscard]] std::optional<File> open(const std::string& content) const;
    /// Whether a derived key was found to be slower, or wrong.
    [[nodiscard]] bool was_rejected(const std::string& content) const;

    /// An empty file, in the place of any earlier draft. `keep_draft` makes it a key that has yet to be tried.
    [[nodiscard]] Descriptor create_draft() const;
    void keep_draft(const std::string& content) const;
    void erase_draft() const;

    void choose(const std::string& content) const;
    void reject(const std::string& content) const;
    void forget_rejection(const std::string& content) const;
    void erase(const std::string& content) const;
    /// The draft stays too.
    void erase_all_but(const std::set<std::string>& contents) const;

private:
    std::filesystem::path folder_;
};

}  // namespace millrace::store
