#include "common/formats/snarkjs/container.hpp"

#include "common/base/check.hpp"

namespace millrace {
namespace {

constexpr std::size_t file_header_bytes = 12;
constexpr std::size_t section_header_bytes = 12;

}  // namespace

void SectionReader::expect_end() const {
    if (rest_.empty()) return;
    fail(Fault::input, "{} is damaged: its {} section is {} bytes longer than its counts say", file_->name(), name_,
         rest_.size());
}

void SectionReader::fail_as_short() const {
    fail(Fault::input, "{} is damaged: its {} section is shorter than its counts say", file_->name(), name_);
}

Container::Container(const MappedFile& file, FileKind kind, std::uint32_t max_version) : file_(&file) {
    if (kind_of(file) != kind) fail_as_wrong_kind(file, kind);
    const std::uint64_t size = file.bytes().size();
    if (size < file_header_bytes) fail(Fault::input, "{} is truncated: it ends after {} bytes", file.name(), size);

    SectionReader reader(file, "first", file.bytes().subspan(4));
    if (const auto version = reader.read<std::uint32_t>(); version > max_version) {
        fail(Fault::input, "{} has format version {}, but the latest supported is {}", file.name(), version,
             max_version);
    }
    const auto count = reader.read<std::uint32_t>();
    for (std::uint32_t index = 0; index < count; ++index) {
        if (reader.rest().size() < section_header_bytes) {
            fail(Fault::input, "{} is truncated: it ends after {} of its {} sections", file.name(), index, count);
        }
        const auto id = reader.read<std::uint32_t>();
        const auto length = reader.read<std::uint64_t>();
        if (length > reader.rest().size()) {
            fail(Fault::input, "{} is truncated: section {} has {} of its {} bytes. Was it copied completely?",
                 file.name(), id, reader.rest().size(), length);
        }
        const std::span<const std::byte> bytes = reader.read_array<std::byte>(length).bytes();
        if (id < sections_.size()) sections_[id] = {bytes, sections_[id].copies + 1};
    }
}

SectionReader Container::section(std::uint32_t id, std::string_view name) const {
    const Section& found = sections_.at(id);
    if (found.copies == 0) fail(Fault::input, "{} is incomplete: it has no {} section", file_->name(), name);
    if (found.copies > 1) fail(Fault::input, "{} is damaged: it has {} {} sections", file_->name(), found.copies, name);
    return {*file_, name, found.bytes};
}

ContainerWriter::ContainerWriter(Appender file, std::string_view magic, std::uint32_t version,
                                 std::uint32_t section_count)
    : file_(std::move(file)), sections_left_(section_count), bytes_left_(file_header_bytes) {
    write_bytes(std::as_bytes(std::span(magic)));
    write(version);
    write(section_count);
}

void ContainerWriter::begin_section(std::uint32_t id, std::uint64_t size_bytes) {
    MILLRACE_CHECK(bytes_left_ == 0 && sections_left_ > 0);
    --sections_left_;
    bytes_left_ = section_header_bytes + size_bytes;
    write(id);
    write(size_bytes);
}

void ContainerWriter::write_bytes(std::span<const std::byte> bytes) {
    constexpr std::size_t buffer_bytes = 1 << 20;
    MILLRACE_CHECK(bytes.size() <= bytes_left_);
    bytes_left_ -= bytes.size();
    if (buffer_.size() + bytes.size() > buffer_bytes) {
        file_.write(buffer_);
        buffer_.clear();
    }
    if (bytes.size() > buffer_bytes) return file_.write(bytes);
    buffer_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

void ContainerWriter::finish() {
    MILLRACE_CHECK(bytes_left_ == 0 && sections_left_ == 0);
    file_.write(buffer_);
    buffer_.clear();
}

}  // namespace millrace
