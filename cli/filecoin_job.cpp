#include "cli/filecoin_job.hpp"

#include "common/filecoin/requests/job_reader.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace::cli {

FilecoinJob FilecoinJob::read(const FilecoinFiles& files, const std::optional<filecoin::Shape>& circuit,
                              const std::function<void(const Descriptor&)>& on_open) {
    const auto read_file = [&](const std::string& path, const auto& take) {
        const MappedFile file(path);
        if (on_open) on_open(file.descriptor());
        take(filecoin::Payload{file.name(), file.bytes()});
        file.check_unchanged();
    };
    std::optional<filecoin::Request> request;
    if (files.request) read_file(*files.request, [&](const auto& file) { request = filecoin::read_request(file); });
    if (!request && circuit && circuit->kind != filecoin::Kind::porep)
        fail(Fault::input, "the payloads of a {} need --request FILE", kind_name(circuit->kind));

    filecoin::JobReader reader(request, circuit);
    for (const std::string& path : files.payloads) read_file(path, [&](const auto& file) { reader.add(file); });
    return {reader.finish(), request ? request->priority : std::nullopt};
}

}  // namespace millrace::cli
