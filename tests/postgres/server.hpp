#pragma once

#include <memory>

#include "common/os/child_process.hpp"
#include "tests/support/cases.hpp"

namespace millrace::testing {

/// A PostgreSQL server of the test's own, with a Unix socket in a scratch folder and no TCP port. It dies with the
/// thread that started it. Under root it runs as nobody.
class PostgresServer {
public:
    /// Debian's newest, or the one in MILLRACE_POSTGRES_BIN. Empty if there is none.
    static std::filesystem::path programs();

    /// Returns once it takes connections.
    PostgresServer();
    PostgresServer(const PostgresServer&) = delete;
    PostgresServer& operator=(const PostgresServer&) = delete;
    ~PostgresServer();

    [[nodiscard]] std::filesystem::path socket_path() const { return folder_ / ".s.PGSQL.5432"; }
    [[nodiscard]] std::string url() const { return url_through(folder_.path()); }
    /// For a socket of the same name in another folder.
    static std::string url_through(const std::filesystem::path& folder);

    /// With no checkpoint, so that the next start recovers from the log.
    void crash();
    void start();

private:
    [[nodiscard]] std::unique_ptr<ChildProcess> run(const char* program, std::vector<std::string> arguments) const;

    ScratchFolder folder_;
    Descriptor log_;
    std::unique_ptr<ChildProcess> server_;
};

}  // namespace millrace::testing
