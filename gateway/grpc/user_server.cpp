// No other source includes gRPC's headers, which are slow to compile.
#include "gateway/grpc/user_server.hpp"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include <condition_variable>

#include "common/base/log.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/os/process_setup.hpp"
#include "common/protocol/owner.hpp"
#include "gateway/grpc/cluster_calls.hpp"
#include "gateway/grpc/job_calls.hpp"
#include "gateway/monitor/metrics.hpp"
#include "proving.grpc.pb.h"

namespace millrace::rpc {
namespace {

namespace v1 = cuzk::v1;
using grpc::ServerContext;
using grpc::StatusCode;
using protocol::Reason;

constexpr int max_message_bytes = 256 * mebibyte, max_calls = 256;
constexpr unsigned max_messages_in_memory = 4;
/// gRPC checks a message's size only once it has arrived, so this is what ends one that is far too large.
constexpr std::size_t max_buffered_bytes = 2 * gibibyte;
constexpr int keepalive_ms = 60'000;

/// The gRPC status for the exception that is being handled.
grpc::Status current_error() {
    try {
        throw;
    } catch (const Caller::HungUp&) {
        return grpc::Status::CANCELLED;
    } catch (const client::ClusterAway& error) {
        return {StatusCode::UNAVAILABLE, error.what()};
    } catch (const std::exception&) {
        const protocol::Failure failure = protocol::Failure::current("serving a gRPC call");
        const auto with = [&](StatusCode code) { return grpc::Status(code, failure.message); };
        if (failure.reason == Reason::no_such_job || failure.reason == Reason::no_such_circuit)
            return with(StatusCode::NOT_FOUND);
        if (failure.reason == Reason::forbidden) return with(StatusCode::PERMISSION_DENIED);
        if (failure.reason == Reason::queue_full) return with(StatusCode::RESOURCE_EXHAUSTED);
        // The failure's own message would reveal where the database is.
        if (failure.reason == Reason::store_away)
            return {StatusCode::UNAVAILABLE, "the farm's database does not answer. Repeat the call later"};
        if (owner_of(failure) == protocol::Owner::moment) return with(StatusCode::UNAVAILABLE);
        if (failure.fault == Fault::input) return with(StatusCode::INVALID_ARGUMENT);
        if (failure.fault == Fault::job) return with(StatusCode::FAILED_PRECONDITION);
        log_warning("a gRPC call failed: {}", printable(failure.message));
        return with(StatusCode::INTERNAL);
    }
}

/// Lets a few calls at a time hold a message in memory.
class Turns {
public:
    /// The turn lasts as long as what this returns.
    std::shared_ptr<void> take(const Caller& caller) {
        std::unique_lock lock(mutex_);
        while (!freed_.wait_for(lock, std::chrono::milliseconds(100), [this] { return free_ > 0; })) {
            if (caller.has_hung_up()) throw Caller::HungUp();
        }
        --free_;
        lock.unlock();
        return {nullptr, [this](void*) {
                    const std::lock_guard held(mutex_);
                    ++free_;
                    freed_.notify_one();
                }};
    }

private:
    std::mutex mutex_;
    std::condition_variable freed_;
    unsigned free_ = max_messages_in_memory;
};

/// The two calls with payloads read their own message, so that flow control leaves it with the caller until its turn.
class Engine final : public v1::ProvingEngine::WithStreamedUnaryMethod_Prove<
                         v1::ProvingEngine::WithStreamedUnaryMethod_SubmitProof<v1::ProvingEngine::Service>> {
public:
    Engine(const protocol::Address& cluster, protocol::UserId user, const gateway::Monitor& monitor)
        : cluster_(cluster), user_(user), monitor_(monitor) {}

    grpc::Status StreamedProve(ServerContext* context,
                               grpc::ServerUnaryStreamer<v1::ProveRequest, v1::ProveResponse>* stream) override {
        v1::ProveResponse reply;
        grpc::Status status = serve(context, [&](const Caller& caller) {
            const std::string job = submit(caller, receive(caller, *stream));
            *reply.mutable_result() = await_proof(caller, job, 0);
        });
        // As with cuzk, a request that can give no proof gets a reply, and only trouble that may pass is an error.
        const StatusCode code = status.error_code();
        if (code == StatusCode::INVALID_ARGUMENT || code == StatusCode::NOT_FOUND ||
            code == StatusCode::FAILED_PRECONDITION) {
            *reply.mutable_result() = no_proof(v1::AwaitProofResponse::FAILED, status.error_message());
        } else if (!status.ok()) {
            return status;
        }
        stream->Write(reply);
        return grpc::Status::OK;
    }

    grpc::Status StreamedSubmitProof(
        ServerContext* context,
        grpc::ServerUnaryStreamer<v1::SubmitProofRequest, v1::SubmitProofResponse>* stream) override {
        return serve(context, [&](const Caller& caller) {
            const Submission submission = receive(caller, *stream);
            v1::SubmitProofResponse reply;
            reply.set_queue_position(caller.status().load.unfinished_jobs);
            reply.set_job_id(submit(caller, submission));
            stream->Write(reply);
        });
    }

    grpc::Status AwaitProof(ServerContext* context, const v1::AwaitProofRequest* request,
                            v1::AwaitProofResponse* reply) override {
        return serve(context, [&](const Caller& caller) {
            *reply = await_proof(caller, short_id(request->job_id()), request->timeout_ms());
        });
    }

    grpc::Status CancelProof(ServerContext* context, const v1::CancelProofRequest* request,
                             v1::CancelProofResponse* reply) override {
        return serve(context, [&](const Caller& caller) {
            reply->set_was_running(cancel(caller, short_id(request->job_id())));
        });
    }

    grpc::Status GetStatus(ServerContext* context, const v1::GetStatusRequest*, v1::GetStatusResponse* reply) override {
        return serve(context, [&](const Caller& caller) { *reply = describe_cluster(caller); });
    }

    grpc::Status GetMetrics(ServerContext* context, const v1::GetMetricsRequest*,
                            v1::GetMetricsResponse* reply) override {
        return serve(context, [&](const Caller& caller) {
            reply->set_prometheus_text(cluster_metrics(caller.status(), monitor_).text);
        });
    }

    grpc::Status PreloadSRS(ServerContext* context, const v1::PreloadSrsRequest* request,
                            v1::PreloadSrsResponse* reply) override {
        return serve(context,
                     [&](const Caller& caller) { *reply = preload_key(caller, short_id(request->circuit_id())); });
    }

    grpc::Status EvictSRS(ServerContext* context, const v1::EvictSrsRequest* request,
                          v1::EvictSrsResponse* reply) override {
        return serve(context,
                     [&](const Caller& caller) { *reply = evict_key(caller, short_id(request->circuit_id())); });
    }

private:
    /// Messages quote an id, and a status has room for only a few kibibytes.
    static const std::string& short_id(const std::string& id) {
        constexpr std::size_t max_id_bytes = 128;
        if (id.size() > max_id_bytes) fail(Fault::input, "an id has at most {} bytes, not {}", max_id_bytes, id.size());
        return id;
    }

    static const v1::SubmitProofRequest& submission_in(const v1::SubmitProofRequest& message) { return message; }
    static const v1::SubmitProofRequest& submission_in(const v1::ProveRequest& message) { return message.submit(); }

    template <class Message, class Reply>
    Submission receive(const Caller& caller, grpc::ServerUnaryStreamer<Message, Reply>& stream) {
        const auto turn = turns_.take(caller);
        Message message;
        if (!stream.Read(&message))
            fail(Fault::input, "the message is malformed, or over {}", format_bytes(max_message_bytes));
        return Submission::read(submission_in(message));
    }

    grpc::Status serve(ServerContext* context, const std::function<void(const Caller&)>& work) const {
        try {
            work({cluster_, user_, [context] { return context->IsCancelled(); }});
            return grpc::Status::OK;
        } catch (const std::exception&) {
            return current_error();
        }
    }

    const protocol::Address& cluster_;
    const protocol::UserId user_;
    const gateway::Monitor& monitor_;
    Turns turns_;
};

}  // namespace

struct UserServer::Parts {
    std::unique_ptr<grpc::Service> engine;
    std::unique_ptr<grpc::Server> server;
};

UserServer::UserServer(const protocol::Address& cluster, protocol::UserId user, const gateway::Monitor& monitor)
    : parts_(std::make_unique<Parts>(Parts{std::make_unique<Engine>(cluster, user, monitor)})) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    // Each call has a thread, and a connection to the coordinator that must leave it descriptors for the jobs.
    const auto threads = static_cast<int>(std::clamp<std::uint64_t>(open_file_limit() / 4, 4, max_calls));
    grpc::ServerBuilder builder;
    builder.RegisterService(parts_->engine.get())
        .SetMaxReceiveMessageSize(max_message_bytes)
        .SetResourceQuota(grpc::ResourceQuota().Resize(max_buffered_bytes).SetMaxThreads(threads))
        .AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 2 * max_calls)
        // Probing would widen every call's window, also of those that wait for a turn.
        .AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0)
        // A host that has vanished gives its turn back.
        .AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, keepalive_ms)
        .AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    // The limit on a message does not bind what it inflates to.
    for (const auto algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP})
        builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
    parts_->server = builder.BuildAndStart();
    if (!parts_->server) fail(Fault::system, "cannot start a gRPC server");
    set_healthy(monitor.is_healthy());
}

UserServer::~UserServer() { parts_->server->Shutdown(std::chrono::system_clock::now()); }

void UserServer::serve(Descriptor connection) {
    grpc::AddInsecureChannelFromFd(parts_->server.get(), connection.release());
}

void UserServer::set_healthy(bool is_healthy) {
    for (const char* service : {"", v1::ProvingEngine::service_full_name()})
        parts_->server->GetHealthCheckService()->SetServingStatus(service, is_healthy);
}

}  // namespace millrace::rpc
