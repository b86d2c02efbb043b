#include "client/client.hpp"

#include <unistd.h>
#include "common/base/printable.hpp"
#include "common/circuit/witness_data.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace::client {

using namespace protocol;

Input Input::open(const std::string& path) { return {share(open_input(path)), path}; }

void CircuitInputs::set_witness_program(const std::string& path) {
    source = Input::open(path);
    if (::access(path.c_str(), X_OK) != 0) fail_with_errno(Fault::input, "run", printable(path));
    source->name = std::filesystem::absolute(path);
    source_is_program = true;
    if (const auto data = witness_data_path(source->name)) source_data = Input::open(*data);
}

AddCircuit CircuitInputs::request(const std::string& name) const {
    AddCircuit request{.name = name,
                       .key_name = key.name,
                       .priority = priority,
                       .longest_polynomial = longest_polynomial,
                       .filecoin = filecoin};
    std::error_code ignored;
    request.working_folder = std::filesystem::current_path(ignored);
    request.replaces = replaces;
    request.has_source_data = source_data.has_value();
    if (vkey) request.vkey_name = vkey->name;
    if (sample) request.sample_name = sample->name;
    if (r1cs) request.r1cs_name = r1cs->name;
    if (source)
        request.source = {source_is_program ? WitnessSource::Kind::program : WitnessSource::Kind::wasm, source->name};
    return request;
}

std::vector<SharedDescriptor> CircuitInputs::files() const {
    std::vector<SharedDescriptor> files{key.file};
    if (r1cs) files.push_back(r1cs->file);
    if (source) files.push_back(source->file);
    if (source_data) files.push_back(source_data->file);
    if (vkey) files.push_back(vkey->file);
    if (sample) files.push_back(sample->file);
    return files;
}

Submit Submission::request(bool may_repeat) const {
    Submit request{
        .circuit = circuit,
        .idempotency_key = may_repeat ? idempotency_key_or_random(options.idempotency_key) : options.idempotency_key,
        .priority = options.priority,
        .deadline_ms = options.deadline_ms,
        .blindings = options.blindings,
        .key_sha256 = options.key_sha256};
    for (const Input& input : inputs) request.witness_names.push_back(input.name);
    return request;
}

std::vector<SharedDescriptor> Submission::files() const {
    std::vector<SharedDescriptor> files;
    files.reserve(inputs.size());
    for (const Input& input : inputs) files.push_back(input.file);
    return files;
}

Client::Client(const Address& address, Hooks hooks, std::optional<AsGateway> greeting)
    : address_(address), link_(address, greeting), hooks_(std::move(hooks)), greeting_(greeting) {}

Reply Client::exchange(const Request& request, const std::vector<SharedDescriptor>& files, const std::string& stage) {
    const bool only_waits = std::holds_alternative<AwaitJob>(request);
    const char* advice = std::holds_alternative<Submit>(request) ? submission_in_doubt
                         : only_waits ? "The job is not lost: ask again once the cluster is back"
                                      : "Try again once the cluster is back";
    Patience patience;
    for (unsigned sends = 1;; ++sends) {
        try {
            return link_.exchange(request, files, hooks_, stage);
        } catch (const LinkClosed&) {
            if (address_.is_private()) throw ClusterAway("the coordinator died; the host may be out of memory");
        } catch (const ClusterAway& away) {
            if (!only_waits && sends == 1) throw;
            throw ClusterAway(fmt::format("{}. {}", away.what(), advice));
        } catch (const Refusal& refusal) {
            const bool was_removed = sends > 1 && std::holds_alternative<RemoveCircuit>(request) &&
                                     refusal.reason() == Reason::no_such_circuit;
            if (!was_removed) throw;
            return Done{};
        }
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

bool Client::reconnect(Patience& patience) {
    while (!patience.has_run_out()) {
        if (hooks_.on_progress) hooks_.on_progress({.stage = "waiting for the coordinator to return"});
        static_cast<void>(hooks_.await(-1, reconnect_pause));
        if (auto link = Link::try_open(address_, greeting_)) {
            link_ = std::move(*link);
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
    const Submission job{circuit, witnesses, options};
    return call<Accepted>(job.request(!address_.is_private()), job.files(), "handing over the witnesses").job;
}

JobResult Client::await_job(const std::string& job) { return call<JobResult>(AwaitJob{job}); }

void Client::cancel(const std::string& job) { call<Done>(Cancel{job}); }

std::vector<JobSummary> Client::list_jobs(const ListJobs& request) { return call<JobList>(request).jobs; }

void Client::drain(const Drain& request) { call<Done>(request); }

Reloaded Client::reload() { return call<Reloaded>(Reload{}); }

Status Client::status() { return call<Status>(AskStatus{}); }

std::string Client::timeline() { return call<TimelineText>(AskTimeline{}).lines; }

}  // namespace millrace::client
