#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "common/base/unaligned_span.hpp"
#include "common/formats/file_kind.hpp"
#include "common/os/output_file.hpp"

namespace millrace {

/// Reads one section from its start. Reading past its end is a `Fault::input`.
class SectionReader {
public:
    SectionReader(const MappedFile& file, std::string_view name, std::span<const std::byte> bytes)
        : file_(&file), name_(name), rest_(bytes) {}

    template <class T>
    T read() {
        return read_array<T>(1)[0];
    }

    template <class T>
    UnalignedSpan<T> read_array(std::uint64_t count) {
        if (count > rest_.size() / sizeof(T)) fail_as_short();
        const UnalignedSpan<T> values(rest_.data(), count);
        rest_ = rest_.subspan(count * sizeof(T));
        return values;
    }

    /// The rest of the section, which must be exactly `count` elements.
    template <class T>
    UnalignedSpan<T> read_rest(std::uint64_t count) {
        const UnalignedSpan<T> values = read_array<T>(count);
        expect_end();
        return values;
    }

    /// A prime as the formats store one: its length in bytes, then its bytes.
    std::span<const std::byte> read_prime() { return read_array<std::byte>(read<std::uint32_t>()).bytes(); }

    [[nodiscard]] std::span<const std::byte> rest() const { return rest_; }
    void expect_end() const;

private:
    [[noreturn]] void fail_as_short() const;

    const MappedFile* file_;
    std::string_view name_;
    std::span<const std::byte> rest_;
};

/// The sections of a .zkey, .wtns, .r1cs or .ptau, which come in any order.
class Container {
public:
    /// Refuses a file of another kind or a later version, and one that ends inside a section.
    Container(const MappedFile& file, FileKind kind, std::uint32_t max_version);

    [[nodiscard]] bool has(std::uint32_t id) const { return sections_.at(id).copies > 0; }
    /// The section must be there exactly once. `name` is for messages, and must outlive the reader.
    [[nodiscard]] SectionReader section(std::uint32_t id, std::string_view name) const;

private:
    struct Section {
        std::span<const std::byte> bytes;
        std::uint32_t copies = 0;
    };

    const MappedFile* file_;
    /// Indexed by section id. No format uses a higher id, so such sections are skipped.
    std::array<Section, 16> sections_;
};

/// Writes a container from start to end, through a buffer. Each section's length is given before its content.
class ContainerWriter {
public:
    ContainerWriter(Appender file, std::string_view magic, std::uint32_t version, std::uint32_t section_count);

    void begin_section(std::uint32_t id, std::uint64_t size_bytes);
    void write_bytes(std::span<const std::byte> bytes);
    /// Call it once the last section is complete.
    void finish();

    template <class T>
    void write(const T& value) {
        write_bytes(std::as_bytes(std::span(&value, 1)));
    }

    template <class Int>
    void write_prime(const Int& prime) {
        write(std::uint32_t{sizeof(prime)});
        write(prime);
    }

private:
    Appender file_;
    std::string buffer_;
    std::uint32_t sections_left_;
    std::uint64_t bytes_left_;
};

}  // namespace millrace
