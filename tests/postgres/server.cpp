#include "tests/postgres/server.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "coordinator/store/postgres/connection.hpp"

namespace millrace::testing {

namespace fs = std::filesystem;

namespace {

constexpr uid_t nobody = 65534;

}  // namespace

fs::path PostgresServer::programs() {
    if (const char* named = std::getenv("MILLRACE_POSTGRES_BIN")) return named;
    fs::path newest;
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator("/usr/lib/postgresql", absent)) {
        if (fs::exists(entry.path() / "bin/postgres")) newest = std::max(newest, entry.path() / "bin");
    }
    return newest;
}

PostgresServer::PostgresServer()
    : log_(::open((folder_ / "log").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)) {
    if (::geteuid() == 0 && ::chown(folder_.path().c_str(), nobody, nobody) != 0)
        fail_with_errno(Fault::system, "give away", folder_.path().string());
    if (run("initdb", {"--no-sync", "--no-locale", "--auth=trust", "--username=millrace"})->wait().code != 0)
        fail(Fault::system, "initdb failed: {}", read_file(folder_ / "log"));
    start();
}

PostgresServer::~PostgresServer() { crash(); }

std::string PostgresServer::url_through(const fs::path& folder) {
    return "postgresql://millrace@/postgres?port=5432&host=" + folder.string();
}

std::unique_ptr<ChildProcess> PostgresServer::run(const char* program, std::vector<std::string> arguments) const {
    ChildProcess::Command command{programs() / program,
                                  std::move(arguments),
                                  {-1, log_.get(), log_.get()},
                                  {"PGDATA=" + (folder_ / "data").string()}};
    if (::geteuid() == 0) {
        const std::string id = std::to_string(nobody);
        command.arguments.insert(command.arguments.begin(),
                                 {"--reuid", id, "--regid", id, "--clear-groups", "--pdeathsig", "keep",
                                  std::exchange(command.program, "/usr/bin/setpriv")});
    }
    return std::make_unique<ChildProcess>(command);
}

void PostgresServer::start() {
    server_ = run("postgres", {"-k", folder_.path(), "-p", "5432", "-h", "", "-N", "200"});
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
        try {
            const store::postgres::Connection connection(url(), std::chrono::seconds(60));
            return;
        } catch (const Error&) {
            if (server_->has_exited()) fail(Fault::system, "postgres failed: {}", read_file(folder_ / "log"));
        }
    }
}

void PostgresServer::crash() {
    if (!server_) return;
    server_->signal(SIGQUIT);
    std::exchange(server_, nullptr)->wait();
}

}  // namespace millrace::testing
