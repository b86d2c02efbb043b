#include "synth_worker/witness_sources.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <csignal>

#include "common/base/units.hpp"
#include "common/formats/key_header.hpp"
#include "common/os/descendants.hpp"
#include "common/os/shared_memory.hpp"
#include "common/protocol/codec.hpp"
#include "synth_worker/one_witness.hpp"
#include "synth_worker/witness/input_json.hpp"

namespace millrace::synth_worker {
namespace {

using namespace protocol;

/// What the budget allows every input.json without being asked.
constexpr std::uint64_t ordinary_input_bytes = mebibyte;
/// A source keeps its own time limit. This much more is for translating it, and for one that does not.
constexpr int grace_s = 120;

}  // namespace

WitnessSources::WitnessSources(const Launch& launch)
    : launch_{.address = launch.address,
              .threads = launch.threads,
              .huge_pages = launch.huge_pages,
              .witness_memory_bytes = launch.witness_memory_bytes,
              .witness_timeout_s = launch.witness_timeout_s,
              .witness_process = true} {}

void WitnessSources::start() {
    int ends[2];
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
        fail_with_errno(Fault::system, "create", "a socket");
    Descriptor ours(ends[0]);
    const Descriptor theirs(ends[1]);
    // For what the witness process leaves if it is killed.
    adopt_orphans();
    process_.emplace(ChildProcess::Command{
        .program = "/proc/self/exe", .arguments = launch_.arguments(), .descriptors = {theirs.get()}});
    channel_.emplace(std::move(ours));
}

void WitnessSources::stop() {
    channel_.reset();
    process_.reset();
    opened_.clear();
    kill_descendants();
}

std::uint64_t WitnessSources::open(const Circuit& circuit) {
    const OpenCircuit& names = circuit.names();
    if (process_ && process_->has_exited()) stop();
    if (const auto known = opened_.find(names.circuit); known != opened_.end()) return known->second;
    if (!process_) start();

    const KeyHeader key = read_key_header(circuit.map_key());
    std::vector<SharedDescriptor> files;
    for (const Descriptor& file : circuit.source_files()) files.push_back(share(file.duplicate()));
    std::string unread;
    const WitnessAnswer answer =
        ask(OpenSource{names.circuit, names.source.value(), names.checksums.source, names.checksums.source_data,
                       names.key_name, key.curve, key.wires, key.publics},
            std::move(files), unread);
    return opened_[names.circuit] = answer.memory_bytes + ordinary_input_bytes;
}

void WitnessSources::close(CircuitId circuit) {
    opened_.erase(circuit);
    if (channel_) channel_->send(encode(WitnessRequest{CloseSource{circuit}}));
}

std::uint64_t WitnessSources::extra_bytes(const Circuit& circuit, const MappedFile& input) const {
    const bool is_program = circuit.names().source->kind == WitnessSource::Kind::program;
    const std::uint64_t bytes = witness::InputJson::memory_bytes(input, is_program, witness_limits(launch_));
    return bytes - std::min(bytes, ordinary_input_bytes);
}

MappedFile WitnessSources::calculate(const Circuit& circuit, const MappedFile& input, std::string& log) {
    open(circuit);
    Descriptor output = create_memory_file("millrace-witness");
    ask(CalculateWitness{circuit.names().circuit, input.name()},
        {share(input.descriptor().duplicate()), share(output.duplicate())}, log);
    return {std::move(output), "the witness for " + input.name()};
}

/// Throws whatever failed, in the witness process or in its child.
WitnessAnswer WitnessSources::ask(const WitnessRequest& request, std::vector<SharedDescriptor> files,
                                  std::string& log) {
    const SharedDescriptor outcome_file = share(create_memory_file("millrace-outcome"));
    files.insert(files.begin(), outcome_file);
    WitnessAnswer answer;
    try {
        channel_->send(encode(request), std::move(files));
        answer = await_answer();
    } catch (...) {
        stop();
        throw;
    }
    if (answer.failure) answer.failure->raise();
    const auto* opened = std::get_if<OpenSource>(&request);
    if (opened != nullptr && opened->source.kind == WitnessSource::Kind::program) return answer;

    if (FileStamp::of(*outcome_file).size_bytes == 0)
        fail(Fault::memory, "the process for the witness found no memory for its answer");
    const MappedFile written(outcome_file->duplicate(), "the witness's outcome");
    auto outcome =
        decode<WitnessOutcome>({reinterpret_cast<const char*>(written.bytes().data()), written.bytes().size()});
    log = std::move(outcome.log);
    if (outcome.failure) outcome.failure->raise();
    return answer;
}

// Time is counted in polls and not read from a clock, so a suspension of any length costs only one poll.
WitnessAnswer WitnessSources::await_answer() {
    const auto limit_s =
        std::chrono::duration_cast<std::chrono::seconds>(witness_limits(launch_).time).count() + grace_s;
    for (std::int64_t waited_s = 0; waited_s < limit_s; ++waited_s) {
        pollfd entry{channel_->socket().get(), POLLIN, 0};
        ::poll(&entry, 1, 1000);
        if (const auto frame = channel_->try_receive()) return decode<WitnessAnswer>(frame->bytes);
        if (channel_->closed())
            refuse(Fault::job, Reason::workers_lost, "the witness process {}; the host may be out of memory",
                   process_->wait().describe());
    }
    refuse(Fault::job, Reason::workers_lost, "the witness process hung for {} s", limit_s);
}

}  // namespace millrace::synth_worker
