#include "gateway/http/uploads.hpp"

#include <cerrno>

#include "common/base/units.hpp"
#include "common/os/process_setup.hpp"
#include "common/os/unnamed_file.hpp"
#include "gateway/http/parsers/multipart.hpp"

namespace millrace::http {

Upload::~Upload() {
    space_.bytes -= counted_bytes_;
    space_.files -= counted_files_;
}

void Upload::receive(const Request& request) {
    read_body(request, [this](std::string_view) { begin_partition(); });
}

std::vector<Upload::Part> Upload::receive_joined(const Request& request) {
    constexpr std::size_t max_parts = 100'000;
    std::vector<Part> parts;
    read_body(request, [&](std::string_view field_name) {
        if (parts.empty()) begin_partition();
        if (parts.size() == max_parts) reject(code::too_large, "an upload has at most {} parts", max_parts);
        parts.push_back({field_name == "request", counted_bytes_});
    });
    for (std::size_t i = 0; i < parts.size(); ++i)
        parts[i].size_bytes = (i + 1 < parts.size() ? parts[i + 1].offset : counted_bytes_) - parts[i].offset;
    return parts;
}

void Upload::read_body(const Request& request, const std::function<void(std::string_view)>& begin_part) {
    if (lower_case(request.header("content-encoding").value_or("identity")) != "identity")
        reject(code::unsupported_encoding, "the body has a Content-Encoding. Send it uncompressed");
    check_size(request.body_bytes.value_or(0));
    check_disk(request.body_bytes.value_or(0));

    std::optional<MultipartReader> parts;
    if (const auto boundary = multipart_boundary(request.header("content-type").value_or(""))) {
        parts.emplace(*boundary, MultipartReader::Sink{[&] { begin_part(parts->field_name()); },
                                                       [this](std::string_view bytes) { append(bytes); }});
    } else {
        begin_part("");
    }
    std::uint64_t body_bytes = 0;
    for (std::string_view piece; !(piece = request.read_body()).empty();) {
        check_size(body_bytes += piece.size());
        parts ? parts->read(piece) : append(piece);
    }
    if (parts) parts->finish();
    if (counted_bytes_ == 0)
        reject(code::bad_request, "the body is empty. Send a .wtns, an input.json, polynomials or Filecoin's payloads");
}

void Upload::begin_partition() {
    if (files_.size() == protocol::max_partitions)
        reject(code::too_large, "a job has at most {} partitions", protocol::max_partitions);
    // The coordinator, which has the same limit, opens each twice as it takes it over.
    const std::uint64_t most_files = open_file_limit() / 4;
    if (files_.size() >= most_files)
        reject(code::too_large, "the cluster's limit on open files (ulimit -Hn) allows {} parts", most_files);
    ++counted_files_;
    if (++space_.files > most_files) reject(code::uploads_busy, "too many files are being uploaded. Try again later");
    files_.push_back(protocol::share(create_unnamed_file(space_.folder.path())));
}

void Upload::append(std::string_view bytes) {
    check_disk(bytes.size());
    counted_bytes_ += bytes.size();
    if (((space_.bytes += bytes.size()) - 1) / largest_at_once >= max_bytes_)
        reject(code::uploads_busy, "too many bytes are being uploaded. Try again later");
    if (write_fully(files_.back()->get(), std::as_bytes(std::span(bytes)))) return;
    if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) reject(code::disk_full, "the cluster's disk is full");
    fail_with_errno(Fault::system, "write", "an upload");
}

void Upload::check_size(std::uint64_t body_bytes) const {
    if (body_bytes > max_bytes_) reject(code::too_large, "the body is over the limit of {}", format_bytes(max_bytes_));
}

void Upload::check_disk(std::uint64_t more_bytes) const {
    try {
        // Every byte in transit is written once more, into the store.
        space_.folder.check_room(space_.bytes + 2 * more_bytes, "an upload");
    } catch (const Error&) {
        reject(code::disk_full, "the cluster's disk has no room for this upload");
    }
}

}  // namespace millrace::http
