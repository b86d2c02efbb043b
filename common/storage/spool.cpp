#include "common/storage/spool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "common/os/unnamed_file.hpp"

namespace millrace {
namespace {

constexpr const char* spooled_answer = "an answer that waits for its reader";

}  // namespace

Spool::Entry::~Entry() { spool_->release(*this); }

std::string Spool::Entry::piece_at(std::uint64_t offset) const {
    if (!file_offset_) return bytes_.substr(offset, piece_bytes);
    std::string piece(std::min(piece_bytes, size_bytes_ - offset), '\0');
    const auto position = static_cast<off_t>(*file_offset_ + offset);
    if (::pread(spool_->file_.get(), piece.data(), piece.size(), position) != std::ssize(piece))
        fail_with_errno(Fault::system, "read", spooled_answer);
    return piece;
}

std::unique_ptr<const Spool::Entry> Spool::hold(std::string bytes) {
    if (auto entry = hold_in_memory(bytes, folder_ == nullptr || bytes.empty() ? UINT64_MAX : memory_bytes_))
        return entry;
    try {
        return hold_in_file(bytes);
    } catch (const Error&) {
        if (auto entry = hold_in_memory(bytes, bytes.size())) return entry;
        throw;
    }
}

std::unique_ptr<Spool::Entry> Spool::hold_in_memory(std::string& bytes, std::uint64_t limit_bytes) {
    auto entry = std::make_unique<Entry>(shared_from_this());
    const std::lock_guard lock(mutex_);
    if (used_memory_bytes_ + bytes.size() > limit_bytes) return nullptr;
    used_memory_bytes_ += entry->size_bytes_ = bytes.size();
    entry->bytes_ = std::move(bytes);
    return entry;
}

std::unique_ptr<Spool::Entry> Spool::hold_in_file(std::string_view bytes) {
    folder_->check_room(bytes.size(), spooled_answer);
    auto entry = std::make_unique<Entry>(shared_from_this());
    const std::uint64_t offset = reserve_in_file(bytes.size());
    entry->file_offset_ = offset;
    entry->size_bytes_ = bytes.size();
    if (!write_fully_at(file_.get(), std::as_bytes(std::span(bytes)), offset))
        fail_with_errno(Fault::system, "write", spooled_answer);
    return entry;
}

/// Takes the first gap that is large enough.
std::uint64_t Spool::reserve_in_file(std::uint64_t size_bytes) {
    const std::lock_guard lock(mutex_);
    if (!file_) file_ = create_unnamed_file(folder_->path());
    std::uint64_t offset = 0;
    for (const auto& [start, taken_bytes] : extents_) {
        if (start - offset >= size_bytes) break;
        offset = start + taken_bytes;
    }
    extents_[offset] = size_bytes;
    return offset;
}

void Spool::release(const Entry& entry) {
    // Where the file system makes no holes, the room comes back when the file is closed.
    if (entry.file_offset_) {
        ::fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(*entry.file_offset_),
                    static_cast<off_t>(entry.size_bytes_));
    }
    const std::lock_guard lock(mutex_);
    used_memory_bytes_ -= entry.bytes_.size();
    if (entry.file_offset_) extents_.erase(*entry.file_offset_);
    if (extents_.empty()) file_.reset();
}

}  // namespace millrace
