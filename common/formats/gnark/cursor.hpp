#pragma once

#include <span>
#include <utility>

#include "common/base/error.hpp"
#include "common/formats/gnark/points.hpp"
#include "common/formats/gnark/verifying_key.hpp"

namespace millrace::gnark {

/// Reads one of gnark's files from its start. Faults are `Fault::input`, and `part` names what is being read.
class Cursor {
public:
    Cursor(std::span<const std::byte> bytes, std::string_view name) : bytes_(bytes), name_(name) {}

    [[nodiscard]] std::uint64_t offset() const { return offset_; }
    [[nodiscard]] std::span<const std::byte> rest() const { return bytes_.subspan(offset_); }

    const std::byte* take(std::uint64_t count, std::uint64_t item_bytes, std::string_view part) {
        if (count > rest().size() / item_bytes)
            fail(Fault::input, "{} is truncated or damaged: its {} bytes end inside {}. Did its download finish?",
                 name_, bytes_.size(), part);
        return bytes_.data() + std::exchange(offset_, offset_ + count * item_bytes);
    }

    template <class Integer>
    Integer big_endian(std::string_view part) {
        Integer value = 0;
        for (const std::byte byte : std::span(take(1, sizeof(value), part), sizeof(value)))
            value = value << 8 | std::to_integer<Integer>(byte);
        return value;
    }

    template <class F>
    Affine<F> point(PointForm form, std::string_view part) {
        Affine<F> point;
        if (const char* defect = read_point(take(1, stored_bytes<F>(form), part), form, point))
            refuse(fmt::format("{} {}", part, defect));
        return point;
    }

    void expect_end() const {
        if (!rest().empty())
            refuse(fmt::format("{} more bytes follow its end, which no known version of gnark writes", rest().size()));
    }

    [[noreturn]] void refuse(std::string_view cause) const { fail(Fault::input, "{} is damaged: {}", name_, cause); }

    [[noreturn]] void refuse_version() const { throw UnknownVersion(name_); }

private:
    std::span<const std::byte> bytes_;
    std::string_view name_;
    std::uint64_t offset_ = 0;
};

}  // namespace millrace::gnark
