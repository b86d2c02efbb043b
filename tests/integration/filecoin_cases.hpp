#pragma once

#include <fmt/format.h>

#include "common/formats/json.hpp"
#include "tests/integration/harness.hpp"

namespace millrace::testing {

/// A 2 KiB WindowPoSt that rust-fil-proofs made, and the public inputs that its verifier derives.
struct WindowCase {
    explicit WindowCase(const std::string& name = "window-2k")
        : folder(data_path("filecoin") / name), request(folder / "request.json") {
        for (fs::path path; fs::exists(path = folder / fmt::format("vanilla_proofs-{}.bin", payloads.size()));)
            payloads.push_back(path);
    }

    /// `words`, then the payloads and the request.
    [[nodiscard]] Words after(Words words) const {
        words.insert(words.end(), payloads.begin(), payloads.end());
        words.insert(words.end(), {"--request", request});
        return words;
    }

    void write_publics(const fs::path& path) const {
        const Json expected = read_json(MappedFile(folder / "expected.json"));
        Words inputs;
        for (const Json& input : expected.find("partitions")->items.at(0).find("public_inputs")->items)
            inputs.push_back(json_quoted(input.text));
        write_file(path, fmt::format("[{}]", fmt::join(inputs, ",")));
    }

    static Words setup(const fs::path& key) {
        return {"setup", "--insecure", "--filecoin", "wpost-2k", "--seed", "1", key};
    }

    fs::path folder, request;
    Words payloads;
};

}  // namespace millrace::testing
