#pragma once

#include <map>

#include "common/filecoin/partition.hpp"
#include "common/filecoin/requests/request.hpp"

namespace millrace::filecoin {

/// Turns a request and its payloads into a job's partitions. Whatever is wrong with them is a `Fault::input`.
class JobReader {
public:
    /// A PoRep needs no request. If `circuit` is given, a job for another circuit is refused as early as possible.
    explicit JobReader(std::optional<Request> request, std::optional<Shape> circuit = std::nullopt);

    /// Payloads may come in any order. Their bytes are not needed after the call.
    void add(const Payload& payload);

    /// The partitions in order, each verified as a vanilla proof. A WindowPoSt's sectors are sorted, and one that is
    /// repeated counts once, since that is how the chain verifies them. They fill as many partitions as they need.
    std::vector<Partition> finish();

private:
    template <class Part>
    struct Sourced {
        Part part;
        std::string source;
    };

    void expect_circuit(const Shape& shape, const std::string& name) const;
    void add_sector(PostSector sector, const std::string& source);
    void add_partition(Partition partition, const std::string& source);
    std::vector<Partition> finish_post();

    std::optional<Request> request_;
    std::optional<Shape> circuit_;
    std::map<std::uint64_t, Sourced<PostSector>> sectors_;
    std::map<std::uint32_t, Sourced<Partition>> partitions_;
};

}  // namespace millrace::filecoin
