#pragma once

#include <atomic>
#include <mutex>

#include "common/protocol/channel.hpp"
#include "common/storage/private_folder.hpp"
#include "gateway/http/parsers/message.hpp"

namespace millrace::http {

/// The folder for uploads, and the bytes and files that all uploads hold together.
struct UploadSpace {
    const PrivateFolder& folder;
    std::atomic<std::uint64_t> bytes = 0, files = 0;
    /// Held while a large upload of polynomials or of Filecoin's payloads is in memory, so that only one is.
    std::mutex decoding;
};

/// A request's partitions, in unnamed files. Until this is dropped, they count against `UploadSpace` by the bytes that
/// have arrived, not by the announced size.
class Upload {
public:
    /// All uploads together may hold this many times the limit for one.
    static constexpr std::uint64_t largest_at_once = 4;

    Upload(UploadSpace& space, std::uint64_t max_bytes) : space_(space), max_bytes_(max_bytes) {}
    Upload(const Upload&) = delete;
    Upload& operator=(const Upload&) = delete;
    ~Upload();

    /// Reads the whole body: a partition for each part if it is multipart, and else one.
    void receive(const Request& request);

    struct Part {
        bool is_request = false;
        std::uint64_t offset = 0, size_bytes = 0;
    };

    /// Like `receive`, but puts all parts in one file, because a WindowPoSt has thousands.
    std::vector<Part> receive_joined(const Request& request);

    [[nodiscard]] const std::vector<protocol::SharedDescriptor>& files() const { return files_; }
    [[nodiscard]] std::uint64_t size_bytes() const { return counted_bytes_; }

private:
    /// `begin_part` gets the part's field name.
    void read_body(const Request& request, const std::function<void(std::string_view)>& begin_part);
    void begin_partition();
    void append(std::string_view bytes);
    void check_size(std::uint64_t body_bytes) const;
    void check_disk(std::uint64_t more_bytes) const;

    UploadSpace& space_;
    std::uint64_t max_bytes_, counted_bytes_ = 0, counted_files_ = 0;
    std::vector<protocol::SharedDescriptor> files_;
};

}  // namespace millrace::http
