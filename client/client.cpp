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
    AddCircuit request{.name = name, .key_name = key.name, .priority = priority};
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

Client::Client(const Address& address, Hooks hooks)
    : is_private_(address.is_private()), channel_(address.connect()), hooks_(std::move(hooks)) {
    if (!hooks_.wait) hooks_.wait = wait_for_input;
}

template <class Answer>
Answer Client::call(const Request& request, std::vector<SharedDescriptor> files, std::string stage) {
    channel_.send(encode(request), std::move(files));
    bool progress_is_due = false;
    for (;;) {
        while (const auto frame = channel_.try_receive()) {
            auto reply = decode<Reply>(frame->bytes);
            if (auto* answer = std::get_if<Answer>(&reply)) return std::move(*answer);
            if (const auto* failure = std::get_if<Failure>(&reply)) failure->raise();
            if (const auto* log = std::get_if<JobLog>(&reply)) {
                if (hooks_.on_log) hooks_.on_log(log->text);
                continue;
            }
            const auto* progress = std::get_if<Progress>(&reply);
            if (progress == nullptr) fail(Fault::system, "the coordinator gave the answer to another request");
            stage = progress->stage;
            if (std::exchange(progress_is_due, false)) hooks_.on_progress(*progress);
        }
        if (channel_.closed()) {
            if (is_private_) fail(Fault::system, "the coordinator died; the host may be out of memory");
            fail(Fault::system,
                 "the coordinator stopped before it answered. It keeps circuits and jobs in memory only, so once it "
                 "is back, add and submit them again");
        }

        if (hooks_.wait(channel_.socket().get(), hooks_.on_progress ? Timeout(progress_interval) : std::nullopt))
            continue;
        if (const auto* awaited = std::get_if<AwaitJob>(&request)) {
            if (!std::exchange(progress_is_due, true)) channel_.send(encode(Request{AskProgress{awaited->job}}));
        } else {
            hooks_.on_progress({.stage = stage});
        }
    }
}

void Client::add_circuit(const std::string& name, const CircuitInputs& inputs, Until until) {
    AddCircuit request = inputs.request(name);
    request.await_load = until == Until::loaded;
    call<Done>(request, inputs.files(), "loading the key");
}

void Client::remove_circuit(const std::string& name) {
    call<Done>(RemoveCircuit{name}, {}, "waiting for the coordinator");
}

std::string Client::submit(const std::string& circuit, const std::vector<Input>& witnesses,
                           const SubmitOptions& options) {
    Submit request{.circuit = circuit,
                   .idempotency_key = options.idempotency_key,
                   .priority = options.priority,
                   .deadline_ms = options.deadline_ms,
                   .blindings = options.blindings};
    std::vector<SharedDescriptor> files;
    for (const Input& witness : witnesses) {
        request.witness_names.push_back(witness.name);
        files.push_back(witness.file);
    }
    return call<Accepted>(request, std::move(files), "handing over the witnesses").job;
}

JobResult Client::await_job(const std::string& job) { return call<JobResult>(AwaitJob{job}, {}, {}); }

void Client::cancel(const std::string& job) { call<Done>(Cancel{job}, {}, "waiting for the coordinator"); }

Status Client::status() { return call<Status>(AskStatus{}, {}, "waiting for the coordinator"); }

std::string Client::timeline() { return call<TimelineText>(AskTimeline{}, {}, "waiting for the coordinator").lines; }

}  // namespace millrace::client
