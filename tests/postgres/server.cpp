#include "tests/postgres/server.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "coordinator/store/postgres/connection.hpp"

namespace millrace::testing {

namespace fs = std::filesystem;

namespace {

constexpr uid_t nobody = 65534;

}  // namespace

LoopbackListener::LoopbackListener() : socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof(address);
    if (::bind(socket.get(), generic, size) != 0 || ::listen(socket.get(), 1) != 0 ||
        ::getsockname(socket.get(), generic, &size) != 0)
        fail_with_errno(Fault::system, "listen on", "127.0.0.1");
    port = ntohs(address.sin_port);
}

fs::path PostgresServer::programs() {
    if (const char* named = std::getenv("MILLRACE_POSTGRES_BIN")) return named;
    fs::path newest;
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator("/usr/lib/postgresql", absent)) {
        if (fs::exists(entry.path() / "bin/postgres")) newest = std::max(newest, entry.path() / "bin");
    }
    return newest;
}

PostgresServer::PostgresServer(Reach reach)
    : log_(::open((folder_ / "log").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)) {
    if (::geteuid() == 0 && ::chown(folder_.path().c_str(), nobody, nobody) != 0)
        fail_with_errno(Fault::system, "give away", folder_.path().string());
    if (run(programs() / "initdb", {"--no-sync", "--no-locale", "--auth=trust", "--username=millrace"})->wait().code !=
        0)
        fail(Fault::system, "initdb failed: {}", log());
    if (reach == Reach::tcp) set_up_tcp();
    start();
}

void PostgresServer::set_up_tcp() {
    if (run("/usr/bin/openssl", {"req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                                 "-subj", "/CN=localhost", "-keyout", private_key(), "-out", certificate()})
            ->wait()
            .code != 0)
        fail(Fault::system, "openssl failed: {}", log());
    std::ofstream(data_folder() / "postgresql.conf", std::ios::app) << "ssl = on\n";
    std::ofstream(data_folder() / "pg_hba.conf") << "local all all trust\n"
                                                    "host all millrace 127.0.0.1/32 trust\n"
                                                    "host all guest 127.0.0.1/32 scram-sha-256\n";
    listen_address_ = "127.0.0.1";
    port_ = LoopbackListener().port;
}

PostgresServer::~PostgresServer() { crash(); }

std::string PostgresServer::url_through(const fs::path& folder, std::uint16_t port) {
    return fmt::format("postgresql://millrace@/postgres?port={}&host={}", port, folder.string());
}

std::unique_ptr<ChildProcess> PostgresServer::run(const fs::path& program, std::vector<std::string> arguments) const {
    ChildProcess::Command command{
        program, std::move(arguments), {-1, log_.get(), log_.get()}, {"PGDATA=" + data_folder().string()}};
    if (::geteuid() == 0) {
        const std::string id = std::to_string(nobody);
        command.arguments.insert(command.arguments.begin(),
                                 {"--reuid", id, "--regid", id, "--clear-groups", "--pdeathsig", "keep",
                                  std::exchange(command.program, "/usr/bin/setpriv")});
    }
    return std::make_unique<ChildProcess>(command);
}

void PostgresServer::start() {
    server_ = run(programs() / "postgres",
                  {"-k", folder_.path(), "-p", std::to_string(port_), "-h", listen_address_, "-N", "200"});
    await_connections();
}

void PostgresServer::await_connections() const {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
        try {
            const store::postgres::Connection connection(url() + "&target_session_attrs=any", std::chrono::seconds(60));
            return;
        } catch (const Error&) {
            if (server_->has_exited()) fail(Fault::system, "postgres failed: {}", log());
        }
    }
}

void PostgresServer::crash() { end_with(SIGQUIT); }

void PostgresServer::stop() { end_with(SIGINT); }

void PostgresServer::end_with(int signal) {
    if (!server_) return;
    server_->signal(signal);
    std::exchange(server_, nullptr)->wait();
}

}  // namespace millrace::testing
