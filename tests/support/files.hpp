#pragma once

#include <gmock/gmock.h>

#include <cstring>
#include <functional>
#include <random>
#include <string>

#include "common/os/mapped_file.hpp"
#include "common/os/shared_memory.hpp"

namespace millrace::testing {

inline Descriptor memory_file_with(std::string_view content) {
    Descriptor file = create_memory_file("test");
    if (!write_fully(file.get(), std::as_bytes(std::span(content)))) fail_with_errno(Fault::system, "write", "a test");
    freeze_memory_file(file);
    return file;
}

inline MappedFile file_with(std::string_view content, const std::string& name = "the-file") {
    return {memory_file_with(content), name};
}

inline std::string content_of(const MappedFile& file) {
    return {reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()};
}

template <class T>
std::string bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

template <class T>
std::string patched(std::string content, std::size_t offset, const T& value) {
    return content.replace(offset, sizeof(value), bytes_of(value));
}

/// Whether `action` throws an `Error` of this fault whose message holds `words`.
inline ::testing::AssertionResult fails_with(Fault fault, std::string_view words, const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        if (error.fault() == fault && std::string_view(error.what()).find(words) != std::string_view::npos) {
            return ::testing::AssertionSuccess();
        }
        return ::testing::AssertionFailure() << "fault " << static_cast<int>(error.fault()) << ": " << error.what();
    }
    return ::testing::AssertionFailure() << "no error; wanted \"" << words << '"';
}

/// Calls `use` on copies of `content` with a few bytes changed. It may return or throw an `Error`, and nothing else.
/// Returns how many copies it refused.
inline unsigned count_refused_mutations(const std::string& content, unsigned copies,
                                        const std::function<void(const std::string&)>& use) {
    std::mt19937_64 random(content.size());
    unsigned refused = 0;
    for (unsigned copy = 0; copy < copies; ++copy) {
        std::string mutated = content;
        for (std::uint64_t changes = 1 + random() % 3; changes > 0; --changes) {
            const std::uint64_t choices[] = {0, 0xff, random() % 8, random()};
            const std::uint64_t value = choices[random() % 4];
            mutated[random() % mutated.size()] = static_cast<char>(value);
        }
        try {
            use(mutated);
        } catch (const Error&) {
            ++refused;
        }
    }
    return refused;
}

/// The sections of a .zkey, .wtns or .r1cs, taken apart so that a test can change them.
struct Sections {
    explicit Sections(const std::string& file) : start(file.substr(0, 8)) {
        for (std::size_t at = 12; at < file.size();) {
            std::uint32_t id = 0;
            std::uint64_t size = 0;
            std::memcpy(&id, &file[at], sizeof(id));
            std::memcpy(&size, &file[at + 4], sizeof(size));
            list.emplace_back(id, file.substr(at + 12, size));
            at += 12 + size;
        }
    }

    std::string& operator[](std::uint32_t id) {
        for (auto& section : list) {
            if (section.first == id) return section.second;
        }
        return list.emplace_back(id, "").second;
    }

    [[nodiscard]] std::string joined() const {
        std::string file = start + bytes_of(static_cast<std::uint32_t>(list.size()));
        for (const auto& [id, body] : list) file.append(bytes_of(id)).append(bytes_of(body.size())).append(body);
        return file;
    }

    std::string start;
    std::vector<std::pair<std::uint32_t, std::string>> list;
};

}  // namespace millrace::testing
