#pragma once

#include <gmock/gmock.h>
#include <sys/socket.h>
#include "client/client.hpp"
#include "common/protocol/codec.hpp"
#include "coordinator/circuits/circuit_requests.hpp"
#include "coordinator/jobs/admission.hpp"
#include "coordinator/jobs/local_queue.hpp"
#include "coordinator/workers/workers.hpp"
#include "tests/support/cases.hpp"

namespace millrace::coordinator {

/// A connection as the coordinator has it, and the client's end of it.
class TestClient {
public:
    explicit TestClient(EventLoop& loop) : TestClient(loop, socket_pair()) {}

    [[nodiscard]] Call call(protocol::UserId user = 1, const std::vector<std::string>& paths = {}) const {
        const auto files = std::make_shared<std::vector<Descriptor>>();
        for (const std::string& path : paths) files->push_back(client::Input::open(path).file->duplicate());
        return {Responder(connection), user, user == 0, user == 0, files};
    }

    /// The next reply, if one has been sent.
    std::optional<protocol::Reply> reply() {
        const auto frame = channel_.try_receive();
        return frame ? std::optional(protocol::decode<protocol::Reply>(frame->bytes)) : std::nullopt;
    }
    template <class Answer>
    Answer answer() {
        return std::get<Answer>(reply().value());
    }
    protocol::Reason refusal() { return answer<protocol::Failure>().reason; }

    std::shared_ptr<Connection> connection;

private:
    TestClient(EventLoop& loop, std::array<int, 2> ends)
        : connection(std::make_shared<Connection>(loop, Descriptor(ends[0]), std::make_shared<Spool>(nullptr))),
          channel_(Descriptor(ends[1])) {}

    static std::array<int, 2> socket_pair() {
        std::array<int, 2> ends{};
        EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()), 0);
        return ends;
    }

    protocol::Channel channel_;
};

/// The parts of a private cluster's coordinator, with no worker processes. Orders go nowhere.
class Parts : public ::testing::Test {
protected:
    /// Runs what has been posted to the event loop, and what that posts in turn.
    void settle() {
        struct Settled {};
        std::function<void(int)> step = [&](int left) {
            if (left == 0) throw Settled();
            loop_.post([&step, left] { step(left - 1); });
        };
        step(20);
        EXPECT_THROW(loop_.run(), Settled);
    }

    template <class Part, class Request>
    void serve(Part& part, const Request& request, const Call& call) {
        answering_errors(call.respond, [&] { part.serve(request, call); });
        settle();
    }

    void add_circuit(const std::string& name = "tiny") {
        serve(circuit_requests_, protocol::AddCircuit{.name = name, .key_name = key_, .await_load = false},
              client_.call(0, {key_}));
        client_.answer<protocol::Done>();
    }

    protocol::Reply submit(protocol::Submit request = {.circuit = "tiny"}) {
        request.witness_names = {witness_};
        serve(admission_, request, client_.call(1, {witness_}));
        return client_.reply().value();
    }

    [[nodiscard]] std::uint64_t scheduled_jobs() const { return driver_.scheduler().load().unfinished_jobs; }

    const std::string key_ = testing::data_path("edge/one_constraint_bn/circuit.zkey"),
                      witness_ = testing::data_path("edge/one_constraint_bn/witness.wtns");
    EventLoop loop_;
    Host host_{loop_,
               {.address = protocol::Address::make_private(), .budget_bytes = gibibyte, .segment_bytes = mebibyte}};
    SchedulerDriver driver_{host_, [this](const scheduler::Command& command) {
                                if (const auto* dropped = std::get_if<scheduler::CircuitDropped>(&command))
                                    registry_.execute(*dropped);
                                if (const auto* ended = std::get_if<scheduler::JobEnded>(&command)) {
                                    runner_.execute(*ended);
                                    queue_.execute(*ended);
                                }
                            }};
    Rights rights_{""};
    CircuitTable circuits_;
    CircuitRegistry registry_{host_, driver_, circuits_};
    KeyFinder finder_{host_, circuits_, registry_};
    CircuitRequests circuit_requests_{host_, driver_, rights_, circuits_, registry_, finder_};
    JobTable jobs_{host_.epoch};
    JobRunner runner_{host_, driver_, circuits_, jobs_};
    Workers workers_{host_, driver_, circuits_, jobs_, protocol::Listeners(host_.address).orders().duplicate()};
    Producers producers_{host_, driver_, circuits_, registry_, jobs_, workers_.sender()};
    LocalQueue queue_{
        host_, driver_, circuits_,
        jobs_, runner_, [this](auto job, auto owner, const auto& ending) { service_.on_ended(job, owner, ending); }};
    JobService service_{queue_, [] { return 1000; }};
    JobRouter router_{JobIds(host_.epoch), service_, nullptr};
    Admission admission_{host_, driver_, circuits_, registry_, router_, producers_, [] { return 0; }};
    TestClient client_{loop_};
};

}  // namespace millrace::coordinator
