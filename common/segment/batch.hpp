#pragma once

#include "common/formats/kzg/polynomials.hpp"
#include "common/os/mapped_file.hpp"
#include "common/segment/batch_view.hpp"
#include "common/segment/kzg_request.hpp"
#include "common/segment/partition_shape.hpp"
#include "common/segment/writable_segments.hpp"

/// A partition of a commitment job is a batch of polynomials. It is written as a record: a header, the lengths, and the
/// scalars as the kernels take them. A batch file, which the store keeps, is one record and a checksum.
/// Segments hold one or more.
namespace millrace {

BatchSize size_of(std::span<const Polynomial> polynomials);

/// Cuts a job's polynomials, in order, into batches that are within the limits.
std::vector<std::span<const Polynomial>> split_into_batches(std::span<const Polynomial> polynomials,
                                                            KzgParts parts = {});

/// A sealed file in memory.
Descriptor make_batch_file(std::span<const Polynomial> polynomials, const KzgRequest& request);

/// Throws `Fault::input` unless the file is a complete batch whose lengths and request the setup accepts.
void check_batch_file(const MappedFile& file, const KzgShape& setup, std::string_view setup_name = "the setup");

/// Reads only the header of a file that has been checked.
std::pair<BatchSize, KzgParts> peek_at_batch_file(const Descriptor& file);

SegmentUsage write_batch(std::span<const Polynomial> polynomials, const KzgRequest& request,
                         const WritableSegments& segments, const SegmentTag& tag);
/// The files' polynomials become one batch, which is checked unless all of them waive that.
SegmentUsage write_batch(std::span<const MappedFile> files, const WritableSegments& segments, const SegmentTag& tag);

/// Whether the segments begin as those of a batch do, and not as those of a proof.
bool holds_batch(std::span<const std::span<const std::byte>> segments);

/// Trusts nothing in the segments. Damage is a `Fault::system`.
BatchView read_batch(std::span<const std::span<const std::byte>> segments, const SegmentTag& tag);

}  // namespace millrace
