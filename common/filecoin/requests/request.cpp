#include "common/filecoin/requests/request.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "common/base/units.hpp"
#include "common/filecoin/requests/json_fields.hpp"
#include "common/formats/text_encoding.hpp"

namespace millrace::filecoin {
namespace {

constexpr std::size_t max_request_bytes = 64 * kibibyte;

/// By its name in either case, or by cuzk's number, which counts from 1.
std::size_t choice_of(const JsonField& field, const std::array<std::string_view, 4>& names) {
    const std::string given = boost::trim_copy(field.json().text);
    for (std::size_t index = 0; index < names.size(); ++index) {
        if (boost::iequals(given, names[index]) || given == std::to_string(index + 1)) return index;
    }
    field.must_be(fmt::format("one of {}", fmt::join(names, ", ")));
}

void read_type(const JsonField& fields, Request& request) {
    const auto kind = static_cast<Kind>(choice_of(fields["proof_kind"], proof_kind_names));
    const std::uint64_t sector_bytes = fields.has("sector_size") ? fields["sector_size"].number() : 0;
    request.is_registered = fields.has("registered_proof");
    if (!request.is_registered) {
        // The field must be there, as null. If it was forgotten, guessing the version would give a misleading error
        // later.
        const auto shape = Shape::standard(kind, sector_bytes);
        if (!shape || fields.json().find("registered_proof") == nullptr)
            fail(Fault::input, "{}: registered_proof is missing", request.name);
        request.type = ProofType::current(*shape);
        return;
    }
    set_registered_type(request, kind, fields["registered_proof"].number(), sector_bytes);
}

}  // namespace

void set_registered_type(Request& request, Kind kind, std::uint64_t registered_proof, std::uint64_t sector_bytes) {
    request.type = ProofType::registered(kind, registered_proof, request.name);
    if (sector_bytes != 0 && sector_bytes != request.type.shape.sector_bytes()) {
        fail(Fault::input, "{} has a sector_size of {} bytes, but its registered_proof {} is for sectors of {}",
             request.name, sector_bytes, request.type.number, format_bytes(request.type.shape.sector_bytes()));
    }
}

Request read_request(const Payload& file) {
    if (file.bytes.size() > max_request_bytes) {
        fail(Fault::input, "{} has {}, and a request at most {}. Is it a payload?", file.name,
             format_bytes(file.bytes.size()), format_bytes(max_request_bytes));
    }
    const Json json = parse_json(to_utf8(file.bytes), file.name, {.folds_bytes = true});
    const JsonField fields(json, file.name);
    Request request{.name = file.name};
    read_type(fields, request);
    // cuzk's 0 is a priority that is not set, and no miner has the id 0.
    if (fields.has("priority") && fields["priority"].json().text != "0")
        request.priority = static_cast<protocol::Priority>(choice_of(fields["priority"], protocol::priority_names));

    const Shape& shape = request.type.shape;
    if (shape.kind == Kind::porep) {
        if (fields.has("miner_id") && fields["miner_id"].number() != 0) request.miner_id = fields["miner_id"].number();
        if (fields.has("sector_number")) request.sector_number = fields["sector_number"].number();
    } else if (shape.kind == Kind::snap) {
        request.comm_r_old = fields["comm_r_old"].element();
        request.comm_r_new = fields["comm_r_new"].element();
        request.comm_d_new = fields["comm_d_new"].element();
    } else {
        request.randomness = Element::from_digest(fields["randomness"].bytes());
        if (shape.kind == Kind::window && fields.has("partition_index")) {
            const JsonField index = fields["partition_index"];
            if (index.number() > INT32_MAX) index.must_be("below 2^31");
            request.partition_index = index.number();
        }
    }
    return request;
}

}  // namespace millrace::filecoin
