#include "client/client.hpp"

#include <poll.h>

#include "common/os/mapped_file.hpp"
#include "common/protocol/codec.hpp"

namespace millrace::client {

using namespace protocol;

namespace {

constexpr std::chrono::milliseconds progress_interval{250};

bool wait_for_input(int descriptor, Client::Timeout timeout) {
    pollfd entry{descriptor, POLLIN, 0};
    return ::poll(&entry, 1, timeout ? static_cast<int>(timeout->count()) : -1) != 0;
}

}  // namespace

Input Input::open(const std::string& path) { return {share(open_input(path)), path}; }

AddCircuit CircuitInputs::request(const std::string& name) const {
    AddCircuit request{.name = name,
                       .key_name = key.name,
                       .priority = priority,
                       .longest_polynomial = longest_polynomial,
                       .filecoin = filecoin};
    std::error_code ignored;
    request.working_folder = std::filesystem::current_path(ignored);
    if (r1cs) request.r1cs_name = r1cs->name;
    if (source)
        request.source = {source_is_program ? WitnessSource::Kind::program : WitnessSource::Kind::wasm, source->name};
    return request;
}

std::vector<SharedDescriptor> CircuitInputs::files() const {
    std::vector<SharedDescriptor> files{key.file};
    if (r1cs) files.push_back(r1cs->file);
    if (source) files.push_back(source->file);
    return files;
}

Client::Client(const Address& address, Hooks hooks, std::optional<AsGateway> greeting)
    : address_(address), channel_(address.try_connect()), hooks_(std::move(hooks)), greeting_(greeting) {
    if (!channel_.socket()) throw ClusterAway(address.why_unreachable(), Fault::job);
    if (!hooks_.wait) hooks_.wait = wait_for_input;
    greet();
}

void Client::greet() {
    if (greeting_) channel_.send(encode(Request{*greeting_}));
}

Reply Client::exchange(const Request& request, const std::vector<SharedDescriptor>& files, const std::string& stage) {
    const bool only_waits = std::holds_alternative<AwaitJob>(request);
    const char* advice = std::holds_alternative<Submit>(request) ? submission_in_doubt
                         : only_waits ? "The job is not lost: ask again once the cluster is back"
                                      : "Try again once the cluster is back";
    Patience patience;
    for (unsigned sends = 1;; ++sends) {
        channel_.send(encode(request), files);
        try {
            if (auto reply = receive_answer(request, stage)) return std::move(*reply);
        } catch (const Refusal& refusal) {
            if (refusal.reason() == Reason::cannot_start)
                throw ClusterAway(only_waits || sends > 1 ? fmt::format("{}. {}", refusal.what(), advice)
                                                          : refusal.what());
            const bool was_removed = sends > 1 && std::holds_alternative<RemoveCircuit>(request) &&
                                     refusal.reason() == Reason::no_such_circuit;
            if (!was_removed) throw;
            return Done{};
        }
        if (address_.is_private()) throw ClusterAway("the coordinator died; the host may be out of memory");
        if (!only_waits && sends == max_sends)
            throw ClusterAway(fmt::format("the coordinator stopped {} times before it answered. {}", sends, advice));
        if (!reconnect(patience)) {
            throw ClusterAway(
                fmt::format("the coordinator stopped, and was not back within {} s. {}", max_absence.count(), advice));
        }
        if (std::holds_alternative<AskLease>(request) || std::holds_alternative<Commit>(request))
            refuse(Fault::system, Reason::restarted, "the coordinator restarted while the job was being produced");
    }
}

std::optional<Reply> Client::receive_answer(const Request& request, std::string stage) {
    bool progress_is_due = false;
    // Held back until the answer has come, since a repeated request brings it again.
    std::string log;
    for (;;) {
        while (auto frame = channel_.try_receive()) {
            auto reply = decode<Reply>(frame->bytes);
            if (const auto* printed = std::get_if<JobLog>(&reply)) {
                log += printed->text;
            } else if (const auto* progress = std::get_if<Progress>(&reply)) {
                stage = progress->stage;
                if (std::exchange(progress_is_due, false)) hooks_.on_progress(*progress);
            } else {
                if (hooks_.on_log && !log.empty()) hooks_.on_log(log);
                if (const auto* failure = std::get_if<Failure>(&reply)) failure->raise();
                received_files_ = std::move(frame->descriptors);
                return reply;
            }
        }
        if (channel_.closed()) return std::nullopt;

        if (hooks_.wait(channel_.socket().get(), hooks_.on_progress ? Timeout(progress_interval) : std::nullopt))
            continue;
        if (const auto* awaited = std::get_if<AwaitJob>(&request)) {
            if (!std::exchange(progress_is_due, true)) channel_.send(encode(Request{AskProgress{awaited->job}}));
        } else {
            hooks_.on_progress({.stage = stage});
        }
    }
}

bool Client::reconnect(Patience& patience) {
    while (!patience.has_run_out()) {
        if (hooks_.on_progress) hooks_.on_progress({.stage = "waiting for the coordinator to return"});
        hooks_.wait(-1, reconnect_pause);
        if (Descriptor socket = address_.try_connect()) {
            channel_ = Channel(std::move(socket));
            greet();
            patience.note_connected();
            return true;
        }
    }
    return false;
}

void Client::add_circuit(const std::string& name, const CircuitInputs& inputs, Until until) {
    AddCircuit request = inputs.request(name);
    request.await_load = until == Until::loaded;
    call<Done>(request, inputs.files(), "loading the key");
}

CircuitStatus Client::describe_circuit(const std::string& name) { return call<CircuitStatus>(DescribeCircuit{name}); }

void Client::remove_circuit(const std::string& name) { call<Done>(RemoveCircuit{name}); }

void Client::preload(const std::string& name) { call<Done>(Preload{name}, {}, "loading the key"); }

void Client::evict(const std::string& name) { call<Done>(Evict{name}); }

std::string Client::submit(const std::string& circuit, const std::vector<Input>& witnesses,
                           const SubmitOptions& options) {
    return submit_or_join(circuit, witnesses, options).job;
}

Accepted Client::submit_or_join(const std::string& circuit, const std::vector<Input>& witnesses,
                                const SubmitOptions& options) {
    Submit request{.circuit = circuit,
                   .idempotency_key = address_.is_private() ? options.idempotency_key
                                                            : idempotency_key_or_random(options.idempotency_key),
                   .priority = options.priority,
                   .deadline_ms = options.deadline_ms,
                   .blindings = options.blindings,
                   .key_sha256 = options.key_sha256};
    std::vector<SharedDescriptor> files;
    for (const Input& witness : witnesses) {
        request.witness_names.push_back(witness.name);
        files.push_back(witness.file);
    }
    return call<Accepted>(request, files, "handing over the witnesses");
}

JobResult Client::await_job(const std::string& job) { return call<JobResult>(AwaitJob{job}); }

void Client::cancel(const std::string& job) { call<Done>(Cancel{job}); }

std::vector<JobSummary> Client::list_jobs(const ListJobs& request) { return call<JobList>(request).jobs; }

void Client::drain(const Drain& request) { call<Done>(request); }

Reloaded Client::reload() { return call<Reloaded>(Reload{}); }

Status Client::status() { return call<Status>(AskStatus{}); }

std::string Client::timeline() { return timeline({}).lines; }

TimelineText Client::timeline(const AskTimeline& request) { return call<TimelineText>(request); }

}  // namespace millrace::client
