#pragma once

#include "client/client.hpp"
#include "common/filecoin/requests/job_reader.hpp"
#include "common/segment/kzg_request.hpp"

namespace millrace::client {

/// A file that a user hands in, or a part of one.
struct JobFile {
    /// If `file` is null, this is a path, which is opened only for as long as it is read.
    std::string name;
    protocol::SharedDescriptor file;
    std::size_t offset = 0, size_bytes = std::dynamic_extent;

    [[nodiscard]] Input open() const { return file ? Input{file, name} : Input::open(name); }
};

/// All that a user hands in for one job. What the files mean depends on the circuit.
struct JobFiles {
    std::vector<JobFile> files;
    /// For Filecoin's circuits: the request, and what to call one if it is missing.
    std::optional<JobFile> request;
    std::string_view missing_request = "--request FILE";
    /// For a KZG setup: the scalars per polynomial, and what is to be done with them.
    std::optional<std::uint64_t> length;
    KzgRequest kzg;

    static JobFiles at(const std::vector<std::string>& paths, const std::optional<std::string>& request_path);
};

/// Reads the files as what the circuit takes: witnesses, polynomials or Filecoin's payloads.
Submission prepare_submission(const protocol::CircuitStatus& circuit, const JobFiles& given, SubmitOptions options);

/// Runs `submit`, which describes a circuit, prepares a submission for it and makes it. Polynomials and payloads are
/// prepared for one key, so if the circuit is replaced in between, it starts again.
template <class Submit>
auto across_replacements(const Submit& submit) {
    constexpr unsigned max_tries = 4;
    for (unsigned tries = 1;; ++tries) {
        try {
            return submit();
        } catch (const protocol::Refusal& refusal) {
            if (refusal.reason() != protocol::Reason::other_key || tries == max_tries) throw;
        }
    }
}

struct FilecoinJob {
    /// At least one, each verified as a vanilla proof.
    std::vector<filecoin::Partition> partitions;
    /// The priority that the request gives, if any.
    std::optional<protocol::Priority> priority;

    [[nodiscard]] const filecoin::Shape& shape() const { return partitions.front().type.shape; }
    /// A file for each partition, with only its own part of the payloads.
    [[nodiscard]] std::vector<Input> inputs() const;
    /// Calls `on_open`, if given, on each file. If `circuit` is given, a job for another circuit is refused.
    static FilecoinJob read(const JobFiles& given, const std::optional<filecoin::Shape>& circuit,
                            const std::function<void(const Descriptor&)>& on_open = nullptr);
};

}  // namespace millrace::client
