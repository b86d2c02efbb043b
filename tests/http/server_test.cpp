#include <pwd.h>
#include <sys/fsuid.h>

#include <future>

#include <yaml-cpp/yaml.h>

#include "common/formats/json.hpp"
#include "tests/http/served.hpp"
#include "tests/integration/polynomial_cases.hpp"

namespace millrace::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

using HttpJobs = Served;
using HttpAccess = Served;
using HttpLimits = Served;
using HttpMonitoring = Served;

TEST_F(HttpJobs, GivesProofsThatVerifyForOnePartitionAndForSeveral) {
    serve();
    const Case large = Case::generated(scratch_.path());
    add("large", large);
    const std::string witness = read_file(large.witness);
    for (const WebReply& accepted :
         {post("/v1/jobs?circuit=large&priority=high&deadline=1h", witness),
          post("/v1/jobs?circuit=large", multipart_body({witness, witness, witness}), multipart_header)}) {
        ASSERT_EQ(accepted.status, 202) << accepted.body;
        write_file(proof_, get(path_of(accepted) + "/proof?wait=100s").body);
        write_file(publics_, get(path_of(accepted) + "/public").body);
        EXPECT_TRUE(outputs_verify(large));
        EXPECT_EQ(get(path_of(accepted) + "/result").at({"partitions", "0", "proof", "protocol"}), "groth16");
    }
    const WebReply newest = get("/v1/jobs?all=true&limit=1");
    EXPECT_EQ(newest.at({"jobs", "0", "proved"}), "3");
    EXPECT_EQ(get("/v1/jobs?all=true&before=" + newest.at({"next"})).at({"jobs", "0", "priority"}), "high");
    const Json listed = parse_json(get("/v1/jobs").body, "the jobs");
    EXPECT_TRUE(listed.find("jobs")->items.empty());
    EXPECT_EQ(listed.find("next")->kind, Json::Kind::null);
}

TEST_F(HttpJobs, GivesBellpersonsBytesForAParams) {
    serve();
    const fs::path folder = data_path("bellman/cubic");
    ASSERT_TRUE(
        succeeded(run({"circuit", "add", "cubic", folder / "circuit.params", "--r1cs", folder / "circuit.r1cs"})));
    const std::string job = path_of(post("/v1/jobs?circuit=cubic", read_file(folder / "witness.wtns")));
    const std::string proof = get(job + "/proof?wait=100s").body;
    write_file(proof_, proof);
    write_file(publics_, get(job + "/public").body);
    EXPECT_TRUE(outputs_verify({.vkey = folder / "circuit.vk"}));
    std::string digits;
    for (const char byte : proof) digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    EXPECT_EQ(get(job + "/result").at({"partitions", "0", "proof"}), digits);
}

TEST_F(HttpJobs, CommitsToRawAndHexPolynomialsAndRefusesBadOnesWithStableCodes) {
    serve();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "kzg", small_ptau("bn254")})));
    const std::string scalars = random_scalars(6, 1), jobs = "/v1/jobs?circuit=kzg", key = "Idempotency-Key: one\r\n";
    write_file(scratch_ / "scalars", scalars);
    const WebReply accepted = post(jobs + "&length=3&check=true", scalars, key);
    ASSERT_EQ(accepted.status, 202) << accepted.body;
    const WebReply result = get(path_of(accepted) + "/result?wait=100s");
    EXPECT_EQ(result.at({"key_format"}), "ptau");
    EXPECT_EQ(result.at({"commitments", "0"}) + "\n" + result.at({"commitments", "1"}) + "\n",
              run({"commit", small_ptau("bn254"), scratch_ / "scalars", "--length", "3"}).out);
    const std::string parts = multipart_body({as_hex(scalars.substr(0, 96)), scalars.substr(96)});
    EXPECT_EQ(post(jobs + "&check=true", parts, key + multipart_header).at({"job"}), accepted.at({"job"}));

    EXPECT_EQ(post(jobs, scalars, key).error(), "409 id_conflict");
    EXPECT_EQ(get(path_of(accepted) + "/proof").error(), "400 bad_request");
    EXPECT_EQ(get(path_of(accepted) + "/public").error(), "400 bad_request");
    for (const std::string& target : Words{jobs + "&length=0", jobs + "&check=1", "/v1/jobs?circuit=tiny&length=3"})
        EXPECT_EQ(post(target, scalars).error(), "400 bad_request") << target;
    EXPECT_EQ(post("/v1/jobs?circuit=absent&length=3", scalars).error(), "404 no_such_circuit");
    EXPECT_EQ(post(jobs + "&length=4", scalars).error(), "422 bad_input");
    EXPECT_EQ(post(jobs, multipart_body({scalars, ""}), multipart_header).error(), "422 bad_input");
    const WebReply past = post(jobs, multipart_body({scalars, std::string(32, '\xff')}), multipart_header);
    EXPECT_EQ(past.error(), "422 bad_input");
    EXPECT_THAT(past.at({"error", "message"}), HasSubstr("part 2 of the upload: scalar 0"));
}

TEST_F(HttpJobs, ChecksCommitmentsUnlessCheckIsFalse) {
    serve();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "kzg", small_ptau("bn254")})));
    for (const std::string& query : Words{"", "&check=true", "&check=false"}) {
        const std::string job = post("/v1/jobs?circuit=kzg" + query, random_scalars(3, 1)).at({"job"});
        ASSERT_TRUE(succeeded(run({"result", job, "--timings", scratch_ / "timings"})));
        EXPECT_EQ(read_file(scratch_ / "timings").find("combine") == std::string::npos, query == "&check=false");
    }
    EXPECT_EQ(post("/v1/jobs?circuit=tiny&check=false", read_file(tiny_.witness)).status, 202);
}

TEST_F(HttpJobs, ProvesAnInputJsonInChunksAndFailsOneThatIsNestedTooDeeply) {
    serve();
    const fs::path folder = data_path("edge/assert_log_bn");
    ASSERT_TRUE(succeeded(run({"circuit", "add", "logs", folder / "circuit.zkey", "--wasm", folder / "circuit.wasm"})));
    WebConnection client = connect();
    client.send(request_head("POST /v1/jobs?circuit=logs", "Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n"));
    EXPECT_EQ(client.receive().status, 100);
    for (const char each : read_file(folder / "input.json")) client.send(fmt::format("1\r\n{}\r\n", each));
    const std::string job = path_of(client.send("0\r\n\r\n").receive());
    EXPECT_THAT(client.send(request_head("GET " + job + "/result?wait=100s")).receive().at({"log"}),
                ::testing::EndsWith("\n"));

    const std::string deep = path_of(post("/v1/jobs?circuit=logs", "{\"a\":" + std::string(200'000, '[')));
    EXPECT_EQ(get(deep + "/result?wait=100s").error(), "422 bad_input");
    EXPECT_EQ(get(deep).at({"state"}), "failed");
}

TEST_F(HttpJobs, AnIdempotencyKeyGivesOneJobEvenAcrossARestart) {
    serve();
    const WebReply first = post_tiny("Idempotency-Key: one\r\n");
    kill_cluster();
    up();
    const WebReply second = post_tiny("Idempotency-Key: one\r\n");
    EXPECT_EQ(first.status, 202);
    EXPECT_EQ(second.status, 200);
    EXPECT_EQ(path_of(second), path_of(first));
    EXPECT_EQ(get(path_of(first) + "?wait=100s").at({"state"}), "proved");
    const std::string witness = read_file(tiny_.witness),
                      headers = std::string("Idempotency-Key: one\r\n") + multipart_header;
    EXPECT_EQ(post("/v1/jobs?circuit=tiny", multipart_body({witness, witness}), headers).error(), "409 id_conflict");
}

TEST_F(HttpJobs, ALongPollEndsWithItsJobItsTimeOrItsClient) {
    serve();
    const StoppedProcess held = hold_jobs();
    const std::string job = path_of(post_tiny());
    EXPECT_EQ(get(job + "/proof?wait=20ms").error(), "409 unfinished");
    WebConnection patient = connect();
    patient.send(request_head("GET " + job + "?wait=300s"));
    connect().send(request_head("GET " + job + "?wait=300s"));
    EXPECT_TRUE(eventually([&] { return metric("http_connections") == 2; }));
    EXPECT_EQ(post(job + "/cancel", "").at({"state"}), "cancelled");
    EXPECT_EQ(patient.receive().at({"state"}), "cancelled");
    EXPECT_EQ(get(job + "/result").error(), "422 cancelled");
}

TEST_F(HttpJobs, RefusalsHaveStableCodes) {
    serve("max_queued_partitions: 1\n");
    EXPECT_EQ(post("/v1/jobs?circuit=tiny", "not a witness").error(), "422 bad_input");
    EXPECT_EQ(post("/v1/jobs?circuit=%ff", "x").error(), "404 no_such_circuit");
    EXPECT_EQ(get("/v1/jobs/none").error(), "404 no_such_job");
    EXPECT_EQ(get("/v2").error(), "404 no_such_route");
    EXPECT_EQ(post("/health", "").error(), "405 method_not_allowed");
    EXPECT_EQ(post_tiny("Content-Encoding: gzip\r\n").error(), "415 unsupported_encoding");
    for (const char* target :
         {"/v1/jobs?limit=0", "/v1/jobs?limit=1x", "/v1/jobs?limt=1", "/v1/jobs/a?wait=30", "/%zz"})
        EXPECT_EQ(get(target).error(), "400 bad_request") << target;
    for (const char* target :
         {"/v1/jobs", "/v1/jobs?circuit=tiny&priority=urgent", "/v1/jobs?circuit=tiny&deadline=400d"})
        EXPECT_EQ(post(target, "x").error(), "400 bad_request") << target;
    EXPECT_EQ(post("/v1/jobs?circuit=tiny", "").error(), "400 bad_request");
    EXPECT_EQ(post("/v1/jobs?circuit=tiny", "--next\r\n\r\ncut", multipart_header).error(), "400 bad_request");
    EXPECT_EQ(connect().send("hello\r\n\r\n").receive().error(), "400 bad_request");
    EXPECT_EQ(post_tiny("Transfer-Encoding: chunked\r\n").error(), "400 bad_request");

    const StoppedProcess held = hold_jobs();
    EXPECT_EQ(post_tiny().status, 202);
    const WebReply full = post_tiny();
    EXPECT_EQ(full.error(), "429 queue_full");
    EXPECT_THAT(full.head, HasSubstr("Retry-After: "));
    EXPECT_EQ(get("/health").status, 200);
    ASSERT_TRUE(succeeded(run({"drain"})));
    EXPECT_EQ(post_tiny().error(), "503 draining");
    EXPECT_EQ(get("/health").error(), "503 draining");
}

TEST_F(HttpAccess, EachTokenSeesOnlyItsOwnJobs) {
    serve_with_tokens();
    const std::string job = path_of(post_tiny(bearer(alice) + "Idempotency-Key: same\r\n"));
    EXPECT_EQ(get(job + "/proof?wait=100s", bearer(alice)).status, 200);
    EXPECT_EQ(get("/v1/jobs/" + submit({"tiny", tiny_.witness}), bearer(alice)).error(), "404 no_such_job");
    for (const char* other : {bob, watcher}) {
        for (const char* part : {"", "/result", "/proof", "/public"})
            EXPECT_EQ(get(job + part, bearer(other)).error(), "404 no_such_job");
        EXPECT_EQ(post(job + "/cancel", "", bearer(other)).error(), "404 no_such_job");
        EXPECT_THAT(get("/v1/jobs?all=true", bearer(other)).body, HasSubstr("[]"));
    }
    EXPECT_EQ(post_tiny(bearer(bob) + "Idempotency-Key: same\r\n").status, 202);
    for (const char* target : {"/v1/status", "/metrics", "/page/waterfall"}) {
        EXPECT_EQ(get(target).error(), "401 unauthorized");
        EXPECT_EQ(get(target, bearer(alice)).error(), "403 forbidden");
        EXPECT_EQ(get(target, bearer(watcher)).status, 200);
    }
    EXPECT_EQ(post_tiny(bearer(std::string(alice) + "x")).error(), "401 unauthorized");
    EXPECT_EQ(get("/health").status, 200);
}

TEST_F(HttpAccess, AReloadChangesSecretsButNotOwnersAndABadFileChangesNothing) {
    serve_with_tokens();
    const std::string job = path_of(post_tiny(bearer(alice))), renewed = "renewed-0123456789abcdef";
    write_tokens("alice " + renewed + " admin\n");
    const Outcome refused = run({"config", "reload"});
    EXPECT_THAT(refused.err, HasSubstr("line 1"));
    EXPECT_THAT(refused.err, Not(HasSubstr(renewed)));
    EXPECT_EQ(get(job, bearer(alice)).status, 200);
    write_tokens("alice " + renewed + "\n");
    ASSERT_TRUE(succeeded(run({"config", "reload"})));
    EXPECT_EQ(get(job, bearer(alice)).status, 401);
    EXPECT_EQ(get(job, bearer(renewed)).status, 200);
    write_tokens("");
    ASSERT_TRUE(succeeded(run({"config", "reload"})));
    EXPECT_EQ(get(job, bearer(renewed)).status, 401);
}

TEST_F(HttpAccess, WithNoTokensOtherSitesAndProxiesAreRefused) {
    serve();
    for (const char* header : {"Host: example.com\r\n", "Host: 127.0.0.1.example.com\r\n",
                               "Origin: http://example.com\r\n", "Origin: http://localhost:1\r\n", "Origin: null\r\n",
                               "Sec-Fetch-Site: cross-site\r\n", "X-Forwarded-For: 192.0.2.1\r\n"})
        EXPECT_EQ(post_tiny(header).error(), "403 forbidden") << header;
    EXPECT_EQ(post_tiny("Host: [::1]:80\r\nOrigin: http://[::1]:80\r\n").status, 202);
    const std::string unix_job = submit({"tiny", tiny_.witness});
    ASSERT_TRUE(succeeded(result(unix_job)));
    EXPECT_EQ(get("/v1/jobs/" + unix_job).at({"uid"}), std::to_string(::geteuid()));
    ASSERT_TRUE(eventually([&] { return metric("phase_seconds_count{phase=\"job\"}") == 2; }));
    EXPECT_THAT(get("/page/waterfall").body, HasSubstr(unix_job)) << "the cluster's own user is an administrator";
}

TEST_F(HttpAccess, WithNoTokensAUserHasTheRightsThatTheCommandsGiveIt) {
    const passwd* const nobody = ::getpwnam("nobody");
    if (::geteuid() != 0 || nobody == nullptr) GTEST_SKIP() << "only root can act as several users";
    const uid_t member = nobody->pw_uid, stranger = member - 1;
    serve(fmt::format("client_group: {}\n", nobody->pw_gid));
    const auto as = [](uid_t user, const std::function<WebReply()>& ask) {
        // A socket belongs to the file system user of the thread that makes it.
        return std::async(std::launch::async, [&] { return ::setfsuid(user), ask(); }).get();
    };
    const std::string witness = read_file(tiny_.witness), roots = path_of(post_tiny());
    const auto submit_witness = [&] { return post("/v1/jobs?circuit=tiny", witness); };
    EXPECT_EQ(as(stranger, submit_witness).error(), "403 forbidden");
    for (const char* target : {"/v1/jobs", "/v1/circuits", "/v1/status", "/metrics", "/page/waterfall"})
        EXPECT_EQ(as(stranger, [&] { return get(target); }).error(), "403 forbidden") << target;
    EXPECT_EQ(as(stranger, [&] { return get("/health"); }).status, 200);

    const std::string own = path_of(as(member, submit_witness));
    EXPECT_EQ(as(member, [&] { return get(own + "/proof?wait=100s"); }).status, 200);
    EXPECT_EQ(as(member, [&] { return get(roots + "/result"); }).error(), "404 no_such_job");
    EXPECT_EQ(as(member, [&] { return post(roots + "/cancel", ""); }).error(), "404 no_such_job");
    EXPECT_EQ(get(own + "/result").error(), "404 no_such_job");
}

TEST_F(HttpLimits, WhatCannotFitIsRefusedBeforeItIsSent) {
    serve("http_max_upload: 100000 TiB\n");
    const auto announce = [&](const std::string& circuit, std::uint64_t bytes) {
        const std::string headers = "Expect: 100-continue\r\n" + length_header(bytes);
        return connect().send(request_head("POST /v1/jobs?circuit=" + circuit, headers)).receive().error();
    };
    EXPECT_EQ(announce("tiny", std::uint64_t{1} << 60), "413 too_large");
    EXPECT_EQ(announce("tiny", std::uint64_t{1} << 56), "503 disk_full");
    EXPECT_EQ(announce("other", 1 << 20), "404 no_such_circuit");
    EXPECT_EQ(get("/health", "X: " + std::string(20'000, 'x') + "\r\n").error(), "431 headers_too_large");
    const std::string chunked = request_head("POST /v1/jobs?circuit=tiny", "Transfer-Encoding: chunked\r\n");
    EXPECT_EQ(connect().send(chunked + "1;" + std::string(20'000, 'x')).receive().error(), "431 headers_too_large");
    EXPECT_EQ(post("/v1/jobs?circuit=tiny", multipart_body(Words(1025, "x")), multipart_header).error(),
              "413 too_large");
}

TEST_F(HttpLimits, UploadsAreBoundedSinglyAndTogetherAndGiveTheirSpaceBack) {
    serve("http_max_upload: 100 KiB\n");
    const std::string chunked = request_head("POST /v1/jobs?circuit=tiny", "Transfer-Encoding: chunked\r\n");
    EXPECT_EQ(connect().send(chunked + "20000\r\n" + std::string(0x20000, 'x')).receive().error(), "413 too_large");
    std::vector<WebConnection> stalled;
    for (int count = 0; count < 6; ++count)
        stalled.emplace_back(connect()).send(chunked + "10000\r\n" + std::string(0x10000, 'x'));
    ASSERT_TRUE(eventually([&] { return metric("http_upload_bytes") == 6 * 0x10000; }));
    EXPECT_EQ(post("/v1/jobs?circuit=tiny", std::string(0x10000, 'x')).error(), "429 uploads_busy");
    EXPECT_EQ(post_tiny().status, 202);
    stalled.clear();
    EXPECT_TRUE(eventually([&] { return metric("http_upload_bytes") == 0; }));
}

TEST_F(HttpLimits, SlowClientsAreDropped) {
    serve("http_timeout_seconds: 1\n");
    WebConnection silent = connect(), in_headers = connect(), in_body = connect();
    in_headers.send("GET /health HTTP/1.1\r\nHo");
    in_body.send(request_head("POST /v1/jobs?circuit=tiny", length_header(100)) + "wtns");
    EXPECT_EQ(silent.receive().status, 0);
    EXPECT_EQ(in_headers.receive().error(), "408 too_slow");
    EXPECT_EQ(in_body.receive().error(), "408 too_slow");
}

TEST_F(HttpLimits, AFullServerTurnsClientsAwayButNotForAnIdleConnection) {
    serve("http_max_connections: 1\n");
    WebConnection uploading = connect();
    uploading.send(request_head("POST /v1/jobs?circuit=tiny", "Expect: 100-continue\r\n" + length_header(1)));
    ASSERT_EQ(uploading.receive().status, 100);
    EXPECT_EQ(get("/health").error(), "503 too_many_connections");
    EXPECT_EQ(uploading.send("x").receive().status, 422);
    EXPECT_TRUE(eventually([&] { return get("/health").status == 200; }));
    EXPECT_EQ(uploading.receive().status, 0);
}

TEST_F(HttpLimits, AnswersPipelinedRequestsInOrderAndNeverTakesAnUnreadBodyForOne) {
    serve();
    const std::string hidden = request_head("GET /health");
    WebConnection client = connect();
    client.send(request_head("HEAD /") + hidden + request_head("POST /none", length_header(hidden.size())) + hidden);
    EXPECT_THAT(client.receive(false).head, HasSubstr("Content-Security-Policy: default-src 'none'"));
    EXPECT_EQ(client.receive().at({"state"}), "serving");
    EXPECT_EQ(client.receive().status, 404);
    EXPECT_EQ(client.receive().status, 0);
}

TEST_F(HttpMonitoring, MetricsCountPartitionsAndAnIdleThatIsStillGoingOn) {
    serve();
    add("a\"b\\c", tiny_);
    add("\xff", tiny_);
    EXPECT_EQ(metric(R"(circuit_state{circuit="a\"b\\c",state="ready"})"), 1);
    EXPECT_EQ(metric(R"(circuit_state{circuit="\\xff",state="ready"})"), 1);
    for (int count = 0; count < 3; ++count) ASSERT_EQ(get(path_of(post_tiny()) + "/proof?wait=100s").status, 200);
    ASSERT_TRUE(eventually([&] { return metric("device_partitions_total{device=\"cpu\"}") == 3; }));
    EXPECT_EQ(metric("jobs_total{outcome=\"proved\"}"), 3);
    for (const std::string phase : {"synthesis", "queue", "device", "kernel_msm", "host_verify"})
        EXPECT_EQ(metric(fmt::format(R"(phase_seconds_bucket{{phase="{}",le="+Inf"}})", phase)), 3) << phase;
    const std::string idle = R"(device_idle_seconds_total{device="cpu",cause="no_jobs"})";
    const double before = metric(idle);
    EXPECT_TRUE(eventually([&] { return metric(idle) > before + 0.5; }));
}

TEST_F(HttpMonitoring, TheOpenApiFileAndTheManualMatchTheServer) {
    serve();
    const std::string job = post_tiny().at({"job"}), manual = read_file(MILLRACE_SOURCE_DIR "/docs/http.md");
    ASSERT_EQ(get("/v1/jobs/" + job + "/proof?wait=100s").status, 200);
    const YAML::Node api = YAML::LoadFile(MILLRACE_SOURCE_DIR "/deploy/openapi.yaml");
    for (const auto& path : api["paths"]) {
        auto target = path.first.as<std::string>();
        if (const std::size_t at = target.find("{job}"); at != std::string::npos) target.replace(at, 5, job);
        if (const std::size_t at = target.find("{circuit}"); at != std::string::npos) target.replace(at, 9, "tiny");
        const bool needs_body = !path.second["get"] && path.second["post"]["requestBody"];
        EXPECT_EQ((path.second["get"] ? get(target) : post(target, "")).status, needs_body ? 400 : 200) << target;
    }
    for (const auto& name : api["components"]["schemas"]["Error"]["properties"]["code"]["enum"])
        EXPECT_THAT(manual, HasSubstr("`" + name.as<std::string>() + "`"));
}

TEST_F(HttpMonitoring, AHostOnItsOwnShowsNoFarm) {
    serve();
    EXPECT_EQ(parse_json(get("/v1/status").body, "the status").find("farm")->kind, Json::Kind::null);
    EXPECT_THAT(get("/metrics").body, Not(HasSubstr("farm")));
    EXPECT_THAT(run({"status"}).out, Not(HasSubstr("farm")));
}

TEST_F(HttpMonitoring, ThePageLogsInShowsNamesAsTextAndFollowsTheClusterInChromium) {
    if (!has_browser()) GTEST_SKIP() << "needs chromium and node";
    serve_with_tokens();
    const std::string name = "<img\xc2\xa0src=x><b>bold";
    add(name, tiny_);
    EXPECT_TRUE(succeeded(start_page_check("check_page.js", {watcher, name, tiny_.witness}).finish()));
}

}  // namespace
}  // namespace millrace::testing
