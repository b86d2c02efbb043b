#include "common/filecoin/partition_file.hpp"

#include <boost/pfr/core.hpp>
#include <cstring>

#include "common/os/checksum.hpp"
#include "common/os/shared_memory.hpp"

namespace millrace::filecoin {
namespace {

constexpr std::string_view partition_magic = "mrfcoin1";

template <class T>
concept StoredAsItIs =
    std::is_integral_v<T> || std::is_enum_v<T> || std::is_same_v<T, Element> || std::is_same_v<T, Bytes32>;

struct PartitionEncoder {
    std::string bytes{partition_magic};

    template <class T>
    void put(const T& value) {
        if constexpr (StoredAsItIs<T>) {
            bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
        } else {
            boost::pfr::for_each_field(value, [this](const auto& field) { this->put(field); });
        }
    }

    template <class T>
    void put(const std::vector<T>& values) {
        put(std::uint64_t{values.size()});
        for (const T& value : values) put(value);
    }

    void put(const std::variant<Post, Porep, Snap>& body) {
        put(static_cast<std::uint8_t>(body.index()));
        std::visit([this](const auto& alternative) { this->put(alternative); }, body);
    }
};

/// Reads over a blank partition, whose lists have the lengths that the file must have.
class PartitionDecoder {
public:
    PartitionDecoder(std::string_view bytes, const std::string& name, const Shape& shape)
        : rest_(bytes), name_(name), shape_(shape) {}

    Partition decode() {
        Partition partition = Partition::blank(shape_);
        get(partition.type);
        if (partition.type.shape != shape_)
            fail(Fault::input, "{} is for another of Filecoin's circuits than {}", name_, shape_.id());
        get(partition.index);
        require(partition.type.is_supported() &&
                (shape_.kind == Kind::window || partition.index < shape_.partitions()));
        require(read<std::uint8_t>() == partition.body.index());
        std::visit([this](auto& body) { this->get(body); }, partition.body);
        require(rest_.empty());
        return partition;
    }

private:
    void require(bool condition) const {
        if (!condition) fail(Fault::input, "{} is not a partition of {} as Millrace writes one", name_, shape_.id());
    }

    template <class T>
    T read() {
        T value{};
        get(value);
        return value;
    }

    template <class T>
    void get(T& value) {
        if constexpr (StoredAsItIs<T>) {
            require(rest_.size() >= sizeof(value));
            std::memcpy(&value, rest_.data(), sizeof(value));
            rest_.remove_prefix(sizeof(value));
        } else {
            boost::pfr::for_each_field(value, [this](auto& field) { this->get(field); });
        }
        if constexpr (std::is_same_v<T, Element>) require(value.is_reduced());
        if constexpr (std::is_same_v<T, Opening>) require(value.index < shape_.nodes());
    }

    template <class T>
    void get(std::vector<T>& values) {
        require(read<std::uint64_t>() == values.size());
        for (T& value : values) get(value);
    }

    /// The one list whose length varies.
    void get(std::vector<PostSector>& sectors) {
        const auto count = read<std::uint64_t>();
        require(count >= 1 && count <= (shape_.kind == Kind::window ? shape_.sectors : 1));
        for (get(sectors.front()); sectors.size() < count;) get(sectors.emplace_back(sectors.front()));
    }

    std::string_view rest_;
    const std::string& name_;
    const Shape& shape_;
};

}  // namespace

std::string encode_partition(const Partition& partition) {
    PartitionEncoder encoder;
    encoder.put(partition);
    encoder.put(checksum_of(std::as_bytes(std::span(encoder.bytes))));
    return std::move(encoder.bytes);
}

Descriptor write_partition_file(const Partition& partition) {
    Descriptor file = create_memory_file("millrace-partition");
    const std::string bytes = encode_partition(partition);
    if (!write_fully(file.get(), std::as_bytes(std::span(bytes))))
        fail_with_errno(Fault::memory, "find memory for", "a partition");
    return file;
}

Partition read_partition_file(const MappedFile& file, const Shape& shape) {
    std::string_view bytes(reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size());
    std::uint64_t checksum = 0;
    if (!bytes.starts_with(partition_magic) || bytes.size() < partition_magic.size() + sizeof(checksum)) {
        fail(Fault::input, "{} is not a partition of Filecoin's circuit {}. Give its payloads to `millrace submit`",
             file.name(), shape.id());
    }
    std::memcpy(&checksum, &bytes[bytes.size() - sizeof(checksum)], sizeof(checksum));
    bytes.remove_suffix(sizeof(checksum));
    if (checksum != checksum_of(std::as_bytes(std::span(bytes))))
        fail(Fault::input, "{} was damaged on its way or on disk. Submit the job again", file.name());
    Partition partition = PartitionDecoder(bytes.substr(partition_magic.size()), file.name(), shape).decode();
    file.check_unchanged();
    return partition;
}

}  // namespace millrace::filecoin
