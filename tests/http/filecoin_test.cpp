#include "tests/http/served.hpp"
#include "tests/integration/filecoin_cases.hpp"

namespace millrace::testing {
namespace {

TEST_F(Served, TakesAFilecoinRequestInAnyPartAndMorePayloadsThanAJobHasPartitions) {
    const WindowCase window;
    const fs::path key = scratch_ / "window.params";
    ASSERT_TRUE(succeeded(run(WindowCase::setup(key))));
    serve();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "window", key, "--filecoin", "wpost-2k"})));
    const auto post_parts = [&](const Words& payloads, const std::string& request) {
        std::string body = multipart_body(payloads);
        body.insert(
            body.rfind("--next--"),
            "--next\r\nContent-Disposition: form-data; name=\"request\"; filename=\"r\"\r\n\r\n" + request + "\r\n");
        return post("/v1/jobs?circuit=window", body, multipart_header);
    };
    const std::string request = read_file(window.request), second = read_file(window.payloads[1]);
    Words payloads(1100, second);
    payloads.push_back(read_file(window.payloads[0]));
    const std::string job = path_of(post_parts(payloads, request));
    write_file(proof_, get(job + "/proof?wait=60s").body);
    window.write_publics(publics_);
    EXPECT_TRUE(outputs_verify({.vkey = key}));
    EXPECT_EQ(get(job).at({"priority"}), "high");

    const WebReply cut = post_parts({second, second.substr(0, 100)}, request);
    EXPECT_EQ(cut.status, 422);
    EXPECT_THAT(cut.body, ::testing::ContainsRegex("part 2 of the upload: sector [0-9]+: the payload is truncated"));
    EXPECT_THAT(post("/v1/jobs?circuit=window", second).body, ::testing::HasSubstr("need a part named request"));
}

}  // namespace
}  // namespace millrace::testing
