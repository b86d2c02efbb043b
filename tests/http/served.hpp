#pragma once

#include <csignal>

#include "tests/http/web_client.hpp"
#include "tests/integration/harness.hpp"

namespace millrace::testing {

inline constexpr const char *alice = "alice-0123456789abcdef", *bob = "bob-0123456789abcdef",
                            *watcher = "watcher-0123456789abcdef";

inline std::string bearer(const std::string& secret) { return "Authorization: Bearer " + secret + "\r\n"; }

inline std::string request_head(const std::string& line, const std::string& headers = "") {
    return fmt::format("{} HTTP/1.1\r\n{}{}\r\n", line, headers.starts_with("Host") ? "" : "Host: localhost\r\n",
                       headers);
}

inline std::string length_header(std::uint64_t bytes) { return fmt::format("Content-Length: {}\r\n", bytes); }

inline constexpr const char* multipart_header = "Content-Type: multipart/form-data; boundary=next\r\n";

inline std::string multipart_body(const Words& parts) {
    std::string body;
    for (const std::string& part : parts)
        body.append("--next\r\nContent-Disposition: form-data; name=\"w\"\r\n\r\n").append(part).append("\r\n");
    return body + "--next--\r\n";
}

/// Keeps jobs unfinished while it lasts.
class StoppedProcess {
public:
    explicit StoppedProcess(pid_t pid) : pid_(pid) { ::kill(pid_, SIGSTOP); }
    StoppedProcess(const StoppedProcess&) = delete;
    ~StoppedProcess() { ::kill(pid_, SIGCONT); }

private:
    pid_t pid_;
};

/// A real cluster with a server, and the circuit "tiny".
class Served : public Programs {
protected:
    void serve(const std::string& yaml = "") {
        configure(fmt::format("http_listen: {}\n{}", port_.number, yaml));
        up();
        add("tiny", tiny_);
    }

    void serve_with_tokens() {
        write_tokens(fmt::format("alice {}\nbob {}\nwatcher {} monitor\n", alice, bob, watcher));
        serve(fmt::format("http_tokens_file: {}\n", (scratch_ / "tokens").string()));
    }

    void write_tokens(const std::string& text) {
        write_file(scratch_ / "tokens", text);
        fs::permissions(scratch_ / "tokens", fs::perms::owner_read | fs::perms::owner_write);
    }

    [[nodiscard]] WebConnection connect() const { return WebConnection(port_.number); }

    [[nodiscard]] WebReply get(const std::string& target, const std::string& headers = "") const {
        return connect().send(request_head("GET " + target, headers)).receive();
    }

    [[nodiscard]] WebReply post(const std::string& target, const std::string& body,
                                const std::string& headers = "") const {
        return connect().send(request_head("POST " + target, headers + length_header(body.size())) + body).receive();
    }

    [[nodiscard]] WebReply post_tiny(const std::string& headers = "") const {
        return post("/v1/jobs?circuit=tiny", read_file(tiny_.witness), headers);
    }

    /// The path of an accepted job.
    static std::string path_of(const WebReply& accepted) { return "/v1/jobs/" + accepted.at({"job"}); }

    /// -1 if there is no such series.
    [[nodiscard]] double metric(const std::string& series) const {
        const std::string text = get("/metrics").body, start = "\nmillrace_" + series + " ";
        const std::size_t at = text.find(start);
        return at == std::string::npos ? -1 : std::stod(text.substr(at + start.size()));
    }

    [[nodiscard]] StoppedProcess hold_jobs() const { return StoppedProcess(pids(protocol::Role::gpu).at(0)); }

    [[nodiscard]] static bool has_browser() {
        const Words find{"sh", "-c", "command -v chromium && command -v node"};
        return Process("/usr/bin/env", find, {}).finish().out.find("node") != std::string::npos;
    }

    /// The script gets the port and a folder for the browser's profile, and then the arguments.
    [[nodiscard]] Process start_page_check(const std::string& script, Words arguments) const {
        arguments.insert(arguments.begin(), {"node", MILLRACE_SOURCE_DIR "/tests/http/" + script,
                                             std::to_string(port_.number), scratch_ / "browser"});
        arguments.insert(arguments.begin(), "MILLRACE_DIR=" + cluster_.string());
        return {"/usr/bin/env", arguments, environment_};
    }

    ReservedPort port_;
};

}  // namespace millrace::testing
