#include "client/submission/job_files.hpp"

#include "client/polynomials.hpp"
#include "common/filecoin/partition_file.hpp"

namespace millrace::client {
namespace {

MappedFile map(const JobFile& given) {
    return given.file ? MappedFile(given.file->duplicate(), given.name) : MappedFile(given.name);
}

}  // namespace

JobFiles JobFiles::at(const std::vector<std::string>& paths, const std::optional<std::string>& request_path) {
    JobFiles given;
    for (const std::string& path : paths) given.files.push_back({path});
    if (request_path) given.request = {*request_path};
    return given;
}

Submission prepare_submission(const protocol::CircuitStatus& circuit, const JobFiles& given, SubmitOptions options) {
    Submission job{.circuit = circuit.name, .options = std::move(options)};
    if (operation_of(circuit.shape) == Operation::commit) {
        PolynomialSet polynomials(setup_shape(circuit), given.length);
        for (const JobFile& file : given.files) polynomials.add(map(file));
        check_job(given.kzg, polynomials.all().size(), setup_shape(circuit), fmt::format("circuit '{}'", circuit.name));
        job.inputs = batch_inputs(polynomials.all(), given.kzg);
        polynomials.check_unchanged();
    } else if (!circuit.filecoin.empty()) {
        const FilecoinJob request = FilecoinJob::read(given, filecoin::Shape::parse(circuit.filecoin));
        job.inputs = request.inputs();
        if (!job.options.priority) job.options.priority = request.priority;
    } else {
        if (given.files.size() > protocol::max_partitions)
            fail(Fault::input, "a job has 1 to {} partitions, not {}", protocol::max_partitions, given.files.size());
        for (const JobFile& file : given.files) job.inputs.push_back(file.open());
        return job;
    }
    // These inputs were made for this very key.
    job.options.key_sha256 = circuit.key_sha256;
    return job;
}

std::vector<Input> FilecoinJob::inputs() const {
    std::vector<Input> inputs;
    inputs.reserve(partitions.size());
    for (const filecoin::Partition& partition : partitions) {
        inputs.push_back(
            {protocol::share(write_partition_file(partition)),
             fmt::format("partition {} of the {}", partition.index, kind_name(partition.type.shape.kind))});
    }
    return inputs;
}

FilecoinJob FilecoinJob::read(const JobFiles& given, const std::optional<filecoin::Shape>& circuit,
                              const std::function<void(const Descriptor&)>& on_open) {
    const auto read_file = [&](const JobFile& part, const auto& take) {
        const MappedFile file = map(part);
        if (on_open) on_open(file.descriptor());
        take(filecoin::Payload{file.name(), file.bytes().subspan(part.offset, part.size_bytes)});
        file.check_unchanged();
    };
    std::optional<filecoin::Request> request;
    if (given.request) read_file(*given.request, [&](const auto& file) { request = filecoin::read_request(file); });
    if (!request && circuit && circuit->kind != filecoin::Kind::porep)
        fail(Fault::input, "the payloads of a {} need {}", kind_name(circuit->kind), given.missing_request);
    filecoin::JobReader reader(request, circuit);
    for (const JobFile& payload : given.files) read_file(payload, [&](const auto& file) { reader.add(file); });
    return {reader.finish(), request ? request->priority : std::nullopt};
}

}  // namespace millrace::client
