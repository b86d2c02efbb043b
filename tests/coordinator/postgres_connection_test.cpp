#include <gmock/gmock.h>
#include <poll.h>

#include <boost/algorithm/string/split.hpp>

#include "coordinator/store/postgres/connection.hpp"
#include "coordinator/store/postgres/route.hpp"
#include "coordinator/store/postgres/session.hpp"
#include "tests/coordinator/ask.hpp"
#include "tests/postgres/tls_proxy.hpp"
#include "tests/support/files.hpp"

namespace millrace::store::postgres {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf, ::testing::HasSubstr, ::testing::Not, ::testing::ThrowsMessage;

/// An environment variable, for the length of a scope.
class Variable {
public:
    Variable(const char* name, const std::string& value) : name_(name) { ::setenv(name, value.c_str(), 1); }
    Variable(const Variable&) = delete;
    Variable& operator=(const Variable&) = delete;
    ~Variable() { ::unsetenv(name_); }

private:
    const char* name_;
};

class PostgresConnections : public ::testing::Test {
protected:
    void SetUp() override {
        if (testing::PostgresServer::programs().empty()) GTEST_SKIP() << "PostgreSQL is not installed";
        server_.emplace(testing::PostgresServer::Reach::tcp);
    }

    /// 0.0.0.0 reaches the server on 127.0.0.1, but is no loopback address.
    [[nodiscard]] std::string far_url(const std::string& name = "localhost") const {
        return fmt::format("postgresql://millrace@{}:{}/postgres?hostaddr=0.0.0.0", name, server_->port());
    }
    [[nodiscard]] std::string trusting() const { return "&sslrootcert=" + server_->certificate().string(); }

    static bool has_tls(const std::string& url) {
        return Connection(url, 60s).number("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()") != 0;
    }
    [[nodiscard]] std::size_t count_in_log(const std::string& words) const {
        const std::string log = server_->log();
        std::vector<std::string> found;
        return boost::find_all(found, log, words).size();
    }
    void reconfigure(const std::string& setting) {
        Connection(server_->url(), 60s).script("ALTER SYSTEM SET " + setting);
        server_->stop();
        server_->start();
    }

    std::optional<testing::PostgresServer> server_;
};

TEST_F(PostgresConnections, FindWhereAUrlLeadsWithoutConnecting) {
    reconfigure("log_connections = on");
    const std::size_t connections = count_in_log("connection received");
    const auto route = [](const std::string& url) {
        const Route found = route_of(url);
        return std::string(found.verifies_by_default ? "verified" : found.uses_tcp ? "tcp" : "socket");
    };
    ASSERT_EQ(route(far_url()), "verified");
    ASSERT_EQ(route(server_->url()), "socket");
    ASSERT_FALSE(has_tls(server_->url()));
    ASSERT_EQ(count_in_log("connection received"), connections + 1);

    const testing::ScratchFolder scratch;
    testing::write_file(scratch / "services",
                        "[far]\nhost=db.invalid\n[near]\nhost=::1\n[chosen]\nhost=db.invalid\nsslmode=require\n");
    const Variable services("PGSERVICEFILE", scratch / "services");
    const std::pair<std::string, const char*> routes[] = {
        {"/farm", "socket"},
        {"%2Fone,%2Ftwo/farm", "socket"},
        {"/farm?host=%40abstract", "socket"},
        {"localhost/farm", "tcp"},
        {"127.8.0.1,[::1]:7,%2Fone/farm", "tcp"},
        {"db.invalid/farm?hostaddr=127.0.0.1", "tcp"},
        {"db.invalid/farm", "verified"},
        {"localhost.invalid/farm", "verified"},
        {"localhost,db.invalid/farm", "verified"},
        {"localhost/farm?host=db.invalid", "verified"},
        {"/farm?host=/one&hostaddr=0.0.0.0", "verified"},
        {"/farm?host=localhost,db.invalid&hostaddr=127.0.0.1,", "verified"},
        {"db.invalid/farm?application_name=sslmode", "verified"},
        {"db.invalid/farm?sslmode=prefer", "tcp"},
        {"db.invalid/farm?ssl%6dode=disable", "tcp"},
        {"db.invalid/farm?ssl=true", "tcp"},
        {"?service=far", "verified"},
        {"?service=near", "tcp"},
        {"?service=chosen", "tcp"},
    };
    for (const auto& [rest, expected] : routes) EXPECT_EQ(route("postgresql://" + rest), expected) << rest;

    for (const auto& [name, value] :
         {std::pair{"PGHOST", "db.invalid"}, {"PGHOSTADDR", "0.0.0.0"}, {"PGSERVICE", "far"}}) {
        const Variable server(name, value);
        EXPECT_EQ(route("postgresql:///farm"), "verified") << name;
        const Variable mode("PGSSLMODE", "prefer");
        EXPECT_EQ(route("postgresql:///farm"), "tcp") << name;
    }
}

TEST_F(PostgresConnections, VerifyAnotherHostByDefaultAndSayHowToPass) {
    const auto refusal = [](const char* advice) {
        return ::testing::Throws<protocol::Refusal>(
            AllOf(::testing::Property(&protocol::Refusal::reason, protocol::Reason::cannot_start),
                  ::testing::Property(&protocol::Refusal::what,
                                      AllOf(HasSubstr(advice), HasSubstr("must pass sslmode=verify-full")))));
    };
    EXPECT_TRUE(has_tls(far_url() + trusting()));
    EXPECT_TRUE(has_tls(server_->tcp_url()));
    EXPECT_FALSE(has_tls(far_url() + "&sslmode=disable"));
    EXPECT_THAT([&] { has_tls(far_url()); }, refusal("Add sslrootcert=PATH"));
    EXPECT_THAT([&] { has_tls(far_url("other.invalid") + trusting()); }, refusal("name that the server's certificate"));
    EXPECT_THAT([&] { has_tls(far_url("") + trusting()); }, refusal("name that the server's certificate"));

    reconfigure("ssl = off");
    EXPECT_THAT([&] { has_tls(far_url() + trusting()); }, refusal("set ssl = on"));
    EXPECT_FALSE(has_tls(far_url() + "&sslmode=prefer"));
    EXPECT_FALSE(has_tls(server_->tcp_url()));
}

TEST_F(PostgresConnections, GiveEveryServersErrorOnOneLine) {
    const testing::ScratchFolder empty;
    const std::string url = fmt::format("postgresql://stranger@/postgres?host={},127.0.0.1&port={}",
                                        empty.path().string(), server_->port());
    EXPECT_THAT([&] { has_tls(url); },
                ThrowsMessage<Error>(AllOf(HasSubstr("No such file"), HasSubstr("no pg_hba.conf entry"),
                                           HasSubstr("Admit this host"), Not(HasSubstr("\\x")))));
}

TEST_F(PostgresConnections, DoNotPesterTheServerWithAWrongPassword) {
    Connection(server_->url(), 60s).script("CREATE ROLE guest LOGIN PASSWORD 'right'");
    const std::string url = server_->tcp_url() + "&user=guest&sslmode=disable&password=";
    EXPECT_FALSE(has_tls(url + "right"));
    Session session({url + "wrong", 60s, 500ms, [](Database&) {}}, run_at_once);
    for (int calls = 0; calls < 3; ++calls) {
        std::promise<std::variant<Failure, Nothing>> answer;
        session.submit({Then<Nothing>([&](auto given) { answer.set_value(std::move(given)); }), [](Database&) {}});
        const Failure failure = std::get<Failure>(answer.get_future().get());
        EXPECT_EQ(failure.reason, protocol::Reason::cannot_start);
        EXPECT_THAT(failure.message, HasSubstr("passfile=PATH"));
    }
    EXPECT_EQ(count_in_log("password authentication failed"), 1U);
}

/// libpq's buffer starts at 16 KiB. The start of a row stays in it, so the second record does not fit.
TEST_F(PostgresConnections, ReadAReplyThatEndsInOpenSslsBuffer) {
    const testing::TlsProxy proxy(*server_);
    Connection connection(proxy.url(), 20s);
    for (int row_bytes = 6300; row_bytes < 6600; row_bytes += 20) {
        const Rows rows = connection.query("SELECT repeat('x', ?::int) FROM generate_series(1, 5)", row_bytes);
        std::size_t bytes = 0;
        while (rows->next()) bytes += rows->blob(0).size();
        EXPECT_EQ(bytes, 5U * row_bytes);
    }
}

TEST_F(PostgresConnections, LeaveNoNotificationInOpenSslsBuffer) {
    const testing::TlsProxy proxy(*server_);
    Connection listener(proxy.url(), 60s);
    listener.script("LISTEN news");
    Connection(server_->url(), 60s)
        .script("SELECT pg_notify('news', repeat(n::text, 6500)) FROM generate_series(1, 5) n");
    for (std::size_t count = 0; count < 5; count += listener.take_notifications().size()) {
        pollfd entry{listener.socket(), POLLIN, 0};
        ASSERT_EQ(::poll(&entry, 1, 20'000), 1) << "after " << count;
    }
}

TEST_F(PostgresConnections, GiveALargeStatementTimeToCrossASlowLink) {
    testing::TlsProxy proxy(*server_);
    Connection connection(proxy.url(), 2s);
    connection.script("SET idle_in_transaction_session_timeout = '2s'; BEGIN");
    proxy.delay_next_large_burst(3s);
    EXPECT_EQ(connection.number("SELECT length(?)", std::string(1 << 20, 'x')), 1 << 20);
    EXPECT_EQ(connection.number("SELECT current_setting('idle_in_transaction_session_timeout') = '10s'"), 1);
}

TEST_F(PostgresConnections, GiveUpOnAServerThatStaysSilent) {
    Connection connection(server_->tcp_url(), 2s);
    EXPECT_TRUE(testing::fails_with(Fault::system, "it has not answered for 2 s",
                                    [&] { connection.script("SELECT pg_sleep(600)"); }));
}

}  // namespace
}  // namespace millrace::store::postgres
