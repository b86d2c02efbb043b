#include "tests/farm/farm.hpp"

namespace millrace::testing {
namespace {

TEST_F(Farms, HostsOverTcpNeedTheKeyAndThenProveOverTlsWithNothingReadableInTheServer) {
    server_.emplace(PostgresServer::Reach::tcp);
    const std::string url = server_->tcp_url() + "&sslmode=verify-full&sslrootcert=" + server_->certificate().string();
    const fs::path key = scratch_ / "farm.key", failing = scratch_ / "input.json";
    const std::string with_key = fmt::format("{}farm_key_file: {}\n", long_lease, key.string());
    write_file(key, std::string(64, 'a') + "\n");
    fs::permissions(key, fs::perms(0644));
    configure(fmt::format("store: {}\n{}", url, with_key));
    EXPECT_TRUE(failed(run({"config", "check"}), 2, "chmod 600"));
    fs::permissions(key, fs::perms(0600));
    EXPECT_TRUE(succeeded(run({"config", "check"})));

    configure(fmt::format("store: {}\n", url));
    const Process keyless = start({"up"});
    EXPECT_TRUE(eventually([&] { return run({"status"}).err.find("needs a farm_key_file") != std::string::npos; }));

    const Case logging = Case::edge("assert_log_bn");
    for (FarmHost* host : {&north_, &south_}) {
        join(*host, with_key, url);
        host->ask({"circuit", "add", "logging", logging.key, "--wasm", data_path("edge/assert_log_bn/circuit.wasm")});
    }
    for (const protocol::WorkerStatus& worker : north_.status().workers) north_.client().drain({worker.pid});
    const Words submission{"submit", "logging", data_path("edge/assert_log_bn/input.json"), "--id", "one"};
    const std::string job = north_.ask(submission);
    EXPECT_EQ(south_.ask(submission), job);
    EXPECT_TRUE(failed(result_at(north_, job), 0, "done 343 ok\n"));
    EXPECT_TRUE(outputs_verify(logging));
    write_file(failing, R"({"a":200,"sq":40000})");
    EXPECT_TRUE(failed(result_at(north_, north_.ask({"submit", "logging", failing})), 1, "template Inner_0, line 2"));

    server_->crash();
    for (const auto& entry : fs::recursive_directory_iterator(server_->data_folder())) {
        const std::string content = entry.is_regular_file() ? read_file(entry.path()) : "";
        for (const char* secret : {R"("sq":40000)", "a is 200", "done 343 ok", "template Inner_0"})
            EXPECT_EQ(content.find(secret), std::string::npos) << secret << " is in " << entry.path();
    }
}

}  // namespace
}  // namespace millrace::testing
