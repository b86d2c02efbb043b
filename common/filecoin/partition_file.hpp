#pragma once

#include "common/filecoin/partition.hpp"
#include "common/os/mapped_file.hpp"

/// A job's input for one partition, as it travels and is stored: "mrfcoin1", the `Partition` field by field, and the
/// XXH3 of both. Integers and elements are little-endian, a list follows its length as a u64, and the body follows its
/// alternative's number as a byte.
namespace millrace::filecoin {

std::string encode_partition(const Partition& partition);

/// In a memfd.
Descriptor write_partition_file(const Partition& partition);

/// The result has the lengths that its shape asks for, reduced values, and indices inside the sector. A file that is
/// damaged, of another kind, or for another circuit than `shape` is a `Fault::input`.
Partition read_partition_file(const MappedFile& file, const Shape& shape);

}  // namespace millrace::filecoin
