#include "gateway/http/job_inputs.hpp"

#include "client/filecoin_inputs.hpp"
#include "client/polynomials.hpp"
#include "common/base/units.hpp"
#include "common/filecoin/requests/job_reader.hpp"

namespace millrace::http {
namespace {

std::string name_of_part(std::size_t index, std::size_t count) {
    return count == 1 ? "the upload" : fmt::format("part {} of the upload", index + 1);
}

std::vector<client::Input> parts_of(const Upload& upload) {
    std::vector<client::Input> parts;
    for (const protocol::SharedDescriptor& file : upload.files())
        parts.push_back({file, name_of_part(parts.size(), upload.files().size())});
    return parts;
}

void read_polynomials(const Upload& upload, const protocol::CircuitStatus& setup, const PolynomialTerms& terms,
                      JobInputs& job) {
    client::PolynomialSet polynomials(client::setup_header(setup), terms.length);
    for (const client::Input& part : parts_of(upload)) polynomials.add({part.file->duplicate(), part.name});
    job.inputs = client::batch_inputs(polynomials.all(), terms.checking);
}

void read_payloads(const Upload& upload, const std::vector<Upload::Part>& parts, const std::string& id,
                   JobInputs& job) {
    const MappedFile file(upload.files().front()->duplicate(), "the upload");
    const auto bytes_of = [&](const Upload::Part& part) { return file.bytes().subspan(part.offset, part.size_bytes); };
    std::optional<filecoin::Request> request;
    for (const Upload::Part& part : parts) {
        if (!part.is_request) continue;
        if (request) fail(Fault::input, "the upload has two parts named request");
        request = filecoin::read_request({"the request", bytes_of(part)});
        job.priority = request->priority;
    }
    const auto shape = filecoin::Shape::parse(id);
    if (!request && shape.kind != filecoin::Kind::porep)
        fail(Fault::input, "the payloads of a {} need a part named request beside them", kind_name(shape.kind));

    filecoin::JobReader reader(request, shape);
    for (std::size_t index = 0; index < parts.size(); ++index) {
        if (!parts[index].is_request) reader.add({name_of_part(index, parts.size()), bytes_of(parts[index])});
    }
    job.inputs = client::filecoin_inputs(reader.finish());
}

}  // namespace

JobInputs receive_inputs(const Call& call, Upload& upload, const std::optional<protocol::CircuitStatus>& circuit,
                         const PolynomialTerms& terms) {
    const bool is_filecoins = circuit && !circuit->filecoin.empty();
    std::vector<Upload::Part> parts;
    if (is_filecoins) {
        parts = upload.receive_joined(call.request);
    } else {
        upload.receive(call.request);
        if (!circuit || !is_setup(circuit->key_format)) return {parts_of(upload)};
    }

    // Larger uploads take turns to be decoded and stored.
    constexpr std::uint64_t max_unqueued_bytes = mebibyte;
    JobInputs job{.key_sha256 = circuit->key_sha256};
    if (upload.size_bytes() > max_unqueued_bytes) job.turn = std::unique_lock(call.service.uploads.decoding);
    try {
        is_filecoins ? read_payloads(upload, parts, circuit->filecoin, job)
                     : read_polynomials(upload, *circuit, terms, job);
    } catch (const Error& error) {
        throw Rejection(error.fault() == Fault::input ? code::bad_input : code::unavailable, error.what());
    }
    return job;
}

}  // namespace millrace::http
