#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/generic/generic_stub.h>
#include <sys/syscall.h>

#include <future>

#include "client/client.hpp"
#include "common/base/units.hpp"
#include "common/formats/hex_digits.hpp"
#include "common/os/unix_socket.hpp"
#include "proving.grpc.pb.h"
#include "tests/http/served.hpp"
#include "tests/integration/filecoin_cases.hpp"

namespace millrace::testing {
namespace {

namespace v1 = cuzk::v1;
using grpc::StatusCode;
using ::testing::HasSubstr;
using Result = v1::AwaitProofResponse;
using Stub = v1::ProvingEngine::Stub;

/// A real cluster that serves gRPC, with the key of a 2 KiB WindowPoSt.
class Cuzk : public Programs {
protected:
    void serve(const std::string& yaml = "") { serve_at("unix://" + socket_.string(), yaml); }

    void serve_at(const std::string& address, const std::string& yaml) {
        configure(fmt::format("grpc_listen: {}\n{}", address, yaml));
        ASSERT_TRUE(succeeded(run(WindowCase::setup(key_))));
        up();
        ASSERT_TRUE(succeeded(run({"circuit", "add", "window", key_, "--filecoin", "wpost-2k"})));
        grpc::ChannelArguments arguments;
        arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
        channel_ = grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
    }

    static v1::SubmitProofRequest request(const std::string& id, const std::string& name = "window-2k") {
        const WindowCase window(name);
        const Json fields = read_json(MappedFile(window.request));
        v1::SubmitProofRequest message;
        message.set_request_id(id);
        message.set_proof_kind(v1::WINDOW_POST_PARTITION);
        message.set_registered_proof(std::stoul(fields.find("registered_proof")->text));
        message.set_partition_index(std::stoul(fields.find("partition_index")->text));
        message.mutable_randomness()->resize(32);
        EXPECT_TRUE(hex::decode(fields.find("randomness")->text.data(),
                                std::as_writable_bytes(std::span(*message.mutable_randomness()))));
        for (const std::string& payload : window.payloads) message.add_vanilla_proofs(read_file(payload));
        return message;
    }

    template <class Request, class Reply>
    Reply call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*), const Request& message,
               StatusCode expected = StatusCode::OK) const {
        grpc::ClientContext context;
        Reply reply;
        const grpc::Status status = (Stub(channel_).*method)(&context, message, &reply);
        EXPECT_EQ(status.error_code(), expected) << status.error_message();
        return reply;
    }

    Result prove(const v1::SubmitProofRequest& submission, StatusCode expected = StatusCode::OK) const {
        v1::ProveRequest message;
        *message.mutable_submit() = submission;
        return call(&Stub::Prove, message, expected).result();
    }

    [[nodiscard]] std::string submit(const v1::SubmitProofRequest& message) const {
        return call(&Stub::SubmitProof, message).job_id();
    }

    Result await(const std::string& job, std::uint64_t timeout_ms = 0, StatusCode expected = StatusCode::OK) const {
        v1::AwaitProofRequest message;
        message.set_job_id(job);
        message.set_timeout_ms(timeout_ms);
        return call(&Stub::AwaitProof, message, expected);
    }

    bool cancel(const std::string& job, StatusCode expected = StatusCode::OK) const {
        v1::CancelProofRequest message;
        message.set_job_id(job);
        return call(&Stub::CancelProof, message, expected).was_running();
    }

    v1::PreloadSrsResponse preload(const std::string& id, StatusCode expected = StatusCode::OK) const {
        v1::PreloadSrsRequest message;
        message.set_circuit_id(id);
        return call(&Stub::PreloadSRS, message, expected);
    }

    v1::EvictSrsResponse evict(const std::string& id, StatusCode expected = StatusCode::OK) const {
        v1::EvictSrsRequest message;
        message.set_circuit_id(id);
        return call(&Stub::EvictSRS, message, expected);
    }

    [[nodiscard]] v1::GetStatusResponse get_status() const { return call(&Stub::GetStatus, v1::GetStatusRequest()); }

    /// One message each way, as bytes, for the services whose .proto is not ours.
    [[nodiscard]] std::string exchange(const std::string& method, const std::string& bytes) const {
        const grpc::Slice slice(bytes);
        const grpc::ByteBuffer message(&slice, 1);
        grpc::ByteBuffer reply;
        grpc::ClientContext context;
        std::promise<grpc::Status> done;
        grpc::GenericStub stub(channel_);
        stub.UnaryCall(&context, method, {}, &message, &reply,
                       [&](const grpc::Status& status) { done.set_value(status); });
        grpc::Slice whole;
        EXPECT_TRUE(done.get_future().get().ok() && reply.DumpToSingleSlice(&whole).ok()) << method;
        return {whole.begin(), whole.end()};
    }

    ::testing::AssertionResult verifies(const Result& result) {
        if (result.status() != Result::COMPLETED) return ::testing::AssertionFailure() << result.DebugString();
        write_file(proof_, result.proof());
        WindowCase().write_publics(publics_);
        return outputs_verify({.vkey = key_});
    }

    [[nodiscard]] StoppedProcess hold_jobs() const { return StoppedProcess(pids(protocol::Role::gpu).at(0)); }

    const fs::path socket_ = scratch_ / "cuzk.sock", key_ = scratch_ / "window.params";
    std::shared_ptr<grpc::Channel> channel_;
};

TEST_F(Cuzk, TheSameIdAndContentJoinAJobAndAnythingElseIsANewOne) {
    serve();
    std::string job;
    {
        const StoppedProcess held = hold_jobs();
        job = submit(request("one"));
        EXPECT_EQ(submit(request("one")), job);
    }
    v1::SubmitProofRequest reordered = request("one");
    reordered.mutable_vanilla_proofs()->SwapElements(0, 1);
    reordered.set_priority(v1::LOW);
    const Result result = prove(reordered);
    EXPECT_EQ(result.job_id(), job);
    EXPECT_TRUE(verifies(result));
    EXPECT_EQ(await(job).proof(), result.proof());
    EXPECT_NE(submit(request("two")), job);
    EXPECT_NE(submit(request("one", "window-2k-padded")), job);
    EXPECT_NE(submit(request("")), submit(request("")));
}

TEST_F(Cuzk, ATimeoutLeavesAJobACancelEndsItAndARetryIsANewJob) {
    serve();
    std::string second;
    {
        const StoppedProcess held = hold_jobs();
        const std::string first = submit(request("one"));
        EXPECT_EQ(await(first, 10).status(), Result::TIMEOUT);
        const v1::QueueStatus queue = get_status().queues(2);
        EXPECT_EQ(queue.proof_kind(), "window-post");
        EXPECT_EQ(queue.pending() + queue.in_progress(), 1);
        EXPECT_TRUE(cancel(first));
        EXPECT_FALSE(cancel(first));
        EXPECT_EQ(await(first).status(), Result::CANCELLED);
        second = submit(request("one"));
        EXPECT_NE(second, first);
        EXPECT_EQ(submit(request("one")), second);
    }
    EXPECT_TRUE(verifies(await(second)));
    await("no-job", 0, StatusCode::NOT_FOUND);
    await(std::string(mebibyte, 'x'), 0, StatusCode::INVALID_ARGUMENT);
}

TEST_F(Cuzk, ARequestThatCanGiveNoProofIsAFailedResultWithItsReason) {
    serve();
    const auto why = [&](const std::function<void(v1::SubmitProofRequest&)>& spoil) {
        v1::SubmitProofRequest message = request("one");
        spoil(message);
        const Result result = prove(message);
        EXPECT_EQ(result.status(), Result::FAILED);
        return result.error_message();
    };
    EXPECT_THAT(why([](auto& message) { message.mutable_vanilla_proofs(1)->resize(100); }),
                HasSubstr("vanilla_proofs[1]"));
    EXPECT_THAT(why([](auto& message) { message.set_randomness(std::string(32, 1)); }), HasSubstr("challenge"));
    EXPECT_THAT(why([](auto& message) { message.clear_randomness(); }), HasSubstr("randomness has 0 bytes"));
    EXPECT_THAT(why([](auto& message) { message.clear_proof_kind(); }), HasSubstr("proof_kind"));
    EXPECT_THAT(why([](auto& message) { message.set_sector_size(4096); }), HasSubstr("sector_size"));
    call(&Stub::SubmitProof, v1::SubmitProofRequest(), StatusCode::INVALID_ARGUMENT);
    ASSERT_TRUE(succeeded(run({"drain"})));
    prove(request("one"), StatusCode::UNAVAILABLE);
    ASSERT_TRUE(succeeded(run({"circuit", "remove", "window"})));
    EXPECT_THAT(why([](auto&) {}), HasSubstr("wpost-2k"));
}

TEST_F(Cuzk, TakesMessagesOfUpTo256MiB) {
    serve();
    v1::SubmitProofRequest message = request("one");
    // A WindowPoSt does not read this field.
    message.mutable_comm_r_old()->resize(255 * mebibyte);
    EXPECT_TRUE(verifies(prove(message)));
    message.mutable_comm_r_old()->resize(256 * mebibyte);
    call(&Stub::SubmitProof, message, StatusCode::RESOURCE_EXHAUSTED);
}

TEST_F(Cuzk, AProveOutlastsTheCoordinatorAndItsJobOutlastsTheGateway) {
    serve();
    const pid_t coordinator = status().coordinator_pid, gateway = gateway_pid();
    // The worker that replaces this one is not held.
    ::kill(pids(protocol::Role::gpu).at(0), SIGSTOP);
    auto proving = std::async(std::launch::async, [&] { return prove(request("one")); });
    EXPECT_TRUE(eventually([&] { return status().load.unfinished_jobs == 1; }));
    ::kill(coordinator, SIGKILL);
    const Result result = proving.get();
    EXPECT_TRUE(verifies(result));

    ASSERT_EQ(gateway_pid(), gateway);
    ::kill(gateway, SIGKILL);
    ASSERT_TRUE(eventually([&] { return !is_running(gateway) && connect_to(socket_); }));
    channel_ = grpc::CreateInsecureChannelFromFd("localhost", connect_to(socket_).release());
    EXPECT_EQ(prove(request("one")).proof(), result.proof());
}

TEST_F(Cuzk, EvictsAndPreloadsFilecoinsKeysAndNoOthers) {
    serve();
    add("tiny", tiny_);
    EXPECT_TRUE(preload("wpost-2k").already_loaded());
    EXPECT_EQ(evict("wpost-2k").freed_bytes(), fs::file_size(key_));
    ASSERT_TRUE(eventually([&] { return get_status().loaded_srs(0).tier() == v1::SRSStatus::COLD; }));
    EXPECT_FALSE(evict("wpost-2k").was_loaded());
    EXPECT_FALSE(preload("wpost-2k").already_loaded());
    const v1::GetStatusResponse reply = get_status();
    ASSERT_EQ(reply.loaded_srs_size(), 1);
    EXPECT_EQ(reply.loaded_srs(0).circuit_id(), "wpost-2k");
    EXPECT_EQ(reply.loaded_srs(0).tier(), v1::SRSStatus::HOT);
    EXPECT_EQ(reply.gpus_size(), 1);
    evict("tiny", StatusCode::INVALID_ARGUMENT);
    preload("porep-2k", StatusCode::NOT_FOUND);
}

TEST_F(Cuzk, GivesMetricsHealthAndReflection) {
    serve();
    EXPECT_THAT(call(&Stub::GetMetrics, v1::GetMetricsRequest()).prometheus_text(),
                HasSubstr("millrace_unfinished_jobs 0"));
    const std::string serving = "\x08\x01", not_serving = "\x08\x02", list_services = "\x3a\x01*";
    EXPECT_TRUE(eventually([&] { return exchange("/grpc.health.v1.Health/Check", "") == serving; }));
    ASSERT_TRUE(succeeded(run({"drain"})));
    EXPECT_TRUE(eventually([&] { return exchange("/grpc.health.v1.Health/Check", "") == not_serving; }));
    EXPECT_THAT(exchange("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", list_services),
                HasSubstr("cuzk.v1.ProvingEngine"));
}

TEST_F(Cuzk, OnTheSocketEachCallerIsItsOwnUser) {
    if (::geteuid() != 0) GTEST_SKIP() << "only root can act as several users";
    constexpr uid_t member = 64'021, stranger = 64'022;
    fs::permissions(scratch_.path(), fs::perms(0755));
    serve(fmt::format("client_group: {}\n", member));
    const auto connect_as = [&](uid_t user) {
        // The bare system calls change only their own thread, which ends afterwards.
        return std::async(std::launch::async,
                          [&] {
                              EXPECT_EQ(::syscall(SYS_setresgid, -1, user, -1) | ::syscall(SYS_setresuid, -1, user, -1),
                                        0);
                              return connect_to(socket_);
                          })
            .get();
    };
    EXPECT_THROW(connect_as(stranger), Error);
    const std::string roots = submit(request("one"));

    channel_ = grpc::CreateInsecureChannelFromFd("localhost", connect_as(member).release());
    const Result own = prove(request("one"));
    EXPECT_TRUE(verifies(own));
    EXPECT_EQ(client::Client(protocol::Address(cluster_), {}).list_jobs({.only = own.job_id()}).at(0).user, member);
    await(roots, 0, StatusCode::NOT_FOUND);
    cancel(roots, StatusCode::NOT_FOUND);
    EXPECT_TRUE(preload("wpost-2k").already_loaded());
    evict("wpost-2k", StatusCode::PERMISSION_DENIED);
}

TEST_F(Cuzk, OverTcpAListedAddressProvesButDoesNotEvict) {
    const ReservedPort port;
    serve_at(fmt::format("127.0.0.1:{}", port.number), "grpc_allow: 127.0.0.0/8\n");
    EXPECT_TRUE(verifies(prove(request("one"))));
    evict("wpost-2k", StatusCode::PERMISSION_DENIED);
}

TEST_F(Cuzk, OverTcpAnAddressThatIsNotListedIsRefused) {
    const ReservedPort port;
    serve_at(fmt::format("127.0.0.1:{}", port.number), "grpc_allow: 192.0.2.1\n");
    EXPECT_EQ(WebConnection(port.number).receive().status, 0);
    prove(request("one"), StatusCode::UNAVAILABLE);
}

TEST_F(Cuzk, LeavesAnotherProgramsSocketAloneAndTakesItsPlaceOnceItHasGone) {
    std::optional<Descriptor> other = listen_on(socket_);
    serve();
    EXPECT_EQ(peer_of(connect_to(socket_)).pid, ::getpid());
    other.reset();
    ASSERT_TRUE(eventually([&] { return bool(connect_to(socket_)); }));
    EXPECT_TRUE(verifies(prove(request("one"))));
}

}  // namespace
}  // namespace millrace::testing
