#include "synth_worker/witness_process.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "common/os/child_process.hpp"
#include "common/os/descendants.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/codec.hpp"
#include "common/protocol/witness_messages.hpp"
#include "synth_worker/one_witness.hpp"
#include "synth_worker/stored_file.hpp"
#include "synth_worker/witness/circom_module.hpp"
#include "synth_worker/witness/confinement.hpp"
#include "synth_worker/witness/witness_program.hpp"

namespace millrace::synth_worker {
namespace {

using namespace protocol;

class WitnessProcess {
public:
    explicit WitnessProcess(const witness::Limits& limits) : channel_(Descriptor(STDIN_FILENO)), limits_(limits) {}

    void run() {
        while (auto frame = channel_.receive()) {
            const auto request = decode<WitnessRequest>(frame->bytes);
            if (const auto* close = std::get_if<CloseSource>(&request)) {
                modules_.erase(close->circuit);
                programs_.erase(close->circuit);
                continue;
            }
            WitnessAnswer answer;
            try {
                if (const auto* open = std::get_if<OpenSource>(&request)) {
                    answer.memory_bytes = open_source(*open, frame->descriptors);
                } else {
                    calculate(std::get<CalculateWitness>(request), frame->descriptors);
                }
            } catch (const std::exception&) {
                answer.failure = Failure::current("running the circuit's witness source");
            }
            channel_.send(encode(answer));
        }
    }

private:
    using Work = std::function<void(witness::OwnerLog&)>;

    std::uint64_t open_source(const OpenSource& request, std::vector<Descriptor>& files) {
        const KeyHeader key{.curve = request.curve, .wires = request.wires, .publics = request.publics};
        MappedFile file(std::move(files.at(1)), request.source.name);
        check_stored_file(file, request.checksum);
        if (request.source.kind == WitnessSource::Kind::program) {
            std::optional<MappedFile> data;
            if (files.size() > 2)
                check_stored_file(data.emplace(std::move(files[2]), request.source.name + ".dat"),
                                  request.data_checksum);
            witness::WitnessProgram program({request.source.name, std::move(file), std::move(data)}, key, limits_);
            return programs_.insert_or_assign(request.circuit, std::move(program)).first->second.memory_bytes();
        }
        auto& module = modules_[request.circuit] = std::make_unique<witness::CircomModule>(std::move(file), limits_);
        in_child(files, module.get(), [&](witness::OwnerLog&) { module->check_fits(key, request.key_name); });
        return module->memory_bytes();
    }

    void calculate(const CalculateWitness& request, std::vector<Descriptor>& files) {
        const auto program = programs_.find(request.circuit);
        const witness::CircomModule* module = nullptr;
        if (program != programs_.end()) {
            program->second.look_at_original();
        } else {
            module = modules_.at(request.circuit).get();
        }
        const witness::Source& source =
            module != nullptr ? static_cast<const witness::Source&>(*module) : program->second;
        in_child(files, module, [&](witness::OwnerLog& log) {
            source.calculate({std::move(files.at(1)), request.input_name}, files.at(2), log);
        });
    }

    /// The child writes its outcome into the first of `files`. With a `module`, it is confined to those.
    void in_child(const std::vector<Descriptor>& files, const witness::CircomModule* module, const Work& work) {
        if (module != nullptr && !confinement_) confinement_.emplace();
        Pipe alive = Pipe::create();
        const pid_t child = ::fork();
        if (child < 0) fail_with_errno(Fault::system, "start", "a process for the witness");
        if (child == 0) be_child(files, module, alive.write_end, work);
        alive.write_end.reset();

        // The socket stirs only if the synthesis process has gone, or has given up on this one.
        std::array<pollfd, 2> watched{{{alive.read_end.get(), POLLIN, 0}, {channel_.socket().get(), POLLIN, 0}}};
        while (::poll(watched.data(), watched.size(), -1) < 0 && errno == EINTR) continue;
        ::kill(child, SIGKILL);
        int status = 0;
        ::waitpid(child, &status, 0);
        kill_descendants();
        if (WIFSIGNALED(status)) {
            refuse(Fault::job, Reason::workers_lost, "the process for the witness {}; the host may be out of memory",
                   ExitStatus{WTERMSIG(status), true}.describe());
        }
    }

    [[noreturn]] void be_child(const std::vector<Descriptor>& files, const witness::CircomModule* module,
                               const Descriptor& alive, const Work& work) const noexcept {
        WitnessOutcome outcome;
        witness::OwnerLog log;
        try {
            ::prctl(PR_SET_PDEATHSIG, SIGKILL);
            ::close(channel_.socket().get());
            if (module != nullptr) {
                std::vector kept{alive.get(), module->file().descriptor().get()};
                for (const Descriptor& file : files) {
                    if (file) kept.push_back(file.get());
                }
                confinement_->enter(kept);
            }
            work(log);
        } catch (const std::exception&) {
            outcome.failure = Failure::current("calculating the witness");
        }
        outcome.log = log.finish();
        const std::string bytes = encode(outcome);
        ::_exit(write_fully(files.front().get(), std::as_bytes(std::span(bytes))) ? 0 : 1);
    }

    Channel channel_;
    witness::Limits limits_;
    std::optional<witness::Confinement> confinement_;
    std::map<CircuitId, std::unique_ptr<witness::CircomModule>> modules_;
    std::map<CircuitId, witness::WitnessProgram> programs_;
};

}  // namespace

int run_witness_process(const Launch& launch) {
    ::prctl(PR_SET_NAME, "millrace-wtns");
    // It ends when its socket closes, so that it is there to end what a witness program has started.
    ::prctl(PR_SET_PDEATHSIG, 0);
    sigset_t endings;
    ::sigemptyset(&endings);
    for (const int signal : {SIGTERM, SIGHUP}) ::sigaddset(&endings, signal);
    ::sigprocmask(SIG_BLOCK, &endings, nullptr);
    ::signal(SIGCHLD, SIG_DFL);
    adopt_orphans();
    WitnessProcess(witness_limits(launch)).run();
    return 0;
}

}  // namespace millrace::synth_worker
