#pragma once

#include <memory>

#include "common/os/child_process.hpp"
#include "tests/support/cases.hpp"

namespace millrace::testing {

/// A listening socket on 127.0.0.1, at a port that the kernel chose.
struct LoopbackListener {
    LoopbackListener();

    Descriptor socket;
    std::uint16_t port = 0;
};

/// A PostgreSQL server of the test's own, with a Unix socket in a scratch folder. It dies with the thread that started
/// it. Under root it runs as nobody.
class PostgresServer {
public:
    /// Debian's newest, or the one in MILLRACE_POSTGRES_BIN. Empty if there is none.
    static std::filesystem::path programs();

    /// `tcp` adds a port on 127.0.0.1 that offers TLS, with a self-signed certificate for localhost. It admits the role
    /// millrace freely, and the role guest with a password.
    enum class Reach : std::uint8_t { unix_socket, tcp };

    /// Returns once it takes connections.
    explicit PostgresServer(Reach reach = Reach::unix_socket);
    PostgresServer(const PostgresServer&) = delete;
    PostgresServer& operator=(const PostgresServer&) = delete;
    ~PostgresServer();

    [[nodiscard]] std::filesystem::path socket_path() const { return folder_ / (".s.PGSQL." + std::to_string(port_)); }
    [[nodiscard]] std::string url() const { return url_through(folder_.path(), port_); }
    /// For a socket of the same name in another folder.
    static std::string url_through(const std::filesystem::path& folder, std::uint16_t port = usual_port);

    [[nodiscard]] std::uint16_t port() const { return port_; }
    [[nodiscard]] std::string tcp_url() const { return url_through("localhost", port_) + "&hostaddr=127.0.0.1"; }
    [[nodiscard]] std::filesystem::path certificate() const { return data_folder() / "server.crt"; }
    [[nodiscard]] std::filesystem::path private_key() const { return data_folder() / "server.key"; }

    [[nodiscard]] std::filesystem::path data_folder() const { return folder_ / "data"; }
    [[nodiscard]] std::string log() const { return read_file(folder_ / "log"); }

    /// With no checkpoint, so that the next start recovers from the log.
    void crash();
    void stop();
    void start();
    void await_connections() const;

private:
    static constexpr std::uint16_t usual_port = 5432;

    [[nodiscard]] std::unique_ptr<ChildProcess> run(const std::filesystem::path& program,
                                                    std::vector<std::string> arguments) const;
    void set_up_tcp();
    void end_with(int signal);

    std::uint16_t port_ = usual_port;
    std::string listen_address_;
    ScratchFolder folder_;
    Descriptor log_;
    std::unique_ptr<ChildProcess> server_;
};

}  // namespace millrace::testing
