#include <gmock/gmock.h>
#include <csignal>

#include "common/formats/json.hpp"
#include "tests/integration/polynomial_cases.hpp"
#include "tests/support/files.hpp"
#include "tests/support/known_blob.hpp"

namespace millrace::testing {
namespace {

using Fr = Bls12381::Fr;

class KzgProofs : public Programs {
protected:
    std::string saved(const std::string& name, const std::string& content) const {
        write_file(scratch_ / name, content);
        return scratch_ / name;
    }
    [[nodiscard]] std::string setup_of(const Words& lines) const {
        return saved("setup.txt", fmt::format("{}\n", fmt::join(lines, "\n")));
    }

    static std::vector<Json> lines_of(const Outcome& outcome) {
        EXPECT_TRUE(succeeded(outcome));
        std::vector<Json> lines;
        std::istringstream text(outcome.out);
        for (std::string line; std::getline(text, line);) lines.push_back(parse_json(line, "a line"));
        return lines;
    }
    static void expect_cell_proofs(const Json& line, const KnownBlob& blob) {
        EXPECT_EQ(line.find("commitment")->text, blob.commitment());
        ASSERT_EQ(line.find("cell_proofs")->items.size(), 128U);
        for (std::size_t cell = 0; cell < 128; ++cell)
            ASSERT_EQ(line.find("cell_proofs")->items[cell].text, blob.cell_proof(cell)) << cell;
    }
    /// By coreutils, of the bytes that the digits spell.
    [[nodiscard]] std::string sha256_of_digits(const std::string& digits) const {
        return Process("/bin/sh",
                       {"-c", "tr a-f A-F <\"$0\" | basenc --base16 -d | sha256sum", saved("digits", digits)}, {})
            .finish()
            .out.substr(0, 64);
    }

    const Fr tau_ = Fr::from_u64(987654321).inverse();
    const Words setup_lines_ = blob_setup_lines(tau_, true);
    const std::string setup_ = setup_of(setup_lines_);
    const KnownBlob first_{tau_, 1}, second_{tau_, 2};
    const std::string one_ = saved("one", first_.scalars()), two_ = saved("two", second_.scalars());
};

TEST_F(KzgProofs, ABlobGivesWhatTheDefinitionsSay) {
    const auto lines = lines_of(run(
        {"blob", setup_, one_, saved("zero", std::string(64 * blob_scalars, '0')), two_, "--cells", "--blob-proof"}));
    ASSERT_EQ(lines.size(), 3U);
    expect_cell_proofs(lines[0], first_);
    expect_cell_proofs(lines[2], second_);
    EXPECT_EQ(lines[1].find("cell_proofs")->items.at(127).text, "0xc" + std::string(95, '0'));
    for (std::size_t cell = 0; cell < 128; ++cell)
        ASSERT_EQ(lines[2].find("cells")->items.at(cell).text, "0x" + second_.scalars(64 * cell, 64));

    const std::string commitment = first_.commitment().substr(2);
    EXPECT_EQ(lines[0].find("versioned_hash")->text, "0x01" + sha256_of_digits(commitment).substr(2));
    Fr challenge = Fr::zero();
    for (const char digit : sha256_of_digits(as_hex("FSBLOBVERIFY_V1_").substr(2) + fmt::format("{:032x}", 4096) +
                                             first_.scalars() + commitment))
        challenge = challenge * Fr::from_u64(16) + Fr::from_u64(std::stoul(std::string(1, digit), nullptr, 16));
    EXPECT_EQ(lines[0].find("proof")->text, first_.proof_at(challenge));
}

TEST_F(KzgProofs, QueuedJobsOfEveryKindKeepTheirOwnResultsAcrossARestart) {
    up();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "eth", setup_})));
    ASSERT_TRUE(succeeded(run({"drain", "--worker", std::to_string(pids(protocol::Role::gpu).at(0))})));
    // One point is outside the blob's domain, and one inside.
    const std::array points{Fr::from_u64(5), KnownBlob::place(1234), Fr::zero()};
    Words openings;
    for (const Fr& z : points) openings.push_back(submit({"eth", one_, "--at", "0x" + KnownBlob::digits(z)}));
    const std::string plain = submit({"eth", two_}), blob = submit({"eth", one_, "--blob"}),
                      other_blob = submit({"eth", two_, "--blob"});
    kill_cluster();
    up();
    for (std::size_t i = 0; i < points.size(); ++i) {
        const Json line = lines_of(run({"result", openings[i]})).at(0);
        EXPECT_EQ(line.keys, (Words{"commitment", "value", "proof"}));
        EXPECT_EQ(line.find("value")->text, "0x" + KnownBlob::digits(first_.at(points[i])));
        EXPECT_EQ(line.find("proof")->text, first_.proof_at(points[i]));
    }
    EXPECT_EQ(run({"result", plain}).out, second_.commitment() + "\n");
    expect_cell_proofs(lines_of(run({"result", blob})).at(0), first_);
    expect_cell_proofs(lines_of(run({"result", other_blob})).at(0), second_);
}

TEST_F(KzgProofs, TheEmulatorGivesTheSameBytes) {
    const Words blob{"blob", setup_, one_, two_, "--blob-proof"},
        open{"open", small_ptau("bn254"), saved("few", random_scalars(120, 3)), "--length", "60", "--at", "9"};
    const std::string blob_lines = run(blob).out, open_lines = run(open).out;
    use_fake_gpu("emulated_gpu");
    EXPECT_EQ(std::ranges::count(blob_lines + open_lines, '\n'), 4);
    EXPECT_EQ(run(blob).out, blob_lines);
    EXPECT_EQ(run(open).out, open_lines);
}

TEST_F(KzgProofs, FfjavascriptAcceptsOpeningsOnBothCurves) {
    if (!fs::exists(MILLRACE_ORACLE_DIR "/node_modules/snarkjs"))
        GTEST_SKIP() << "snarkjs is not installed; `make test` installs it";
    for (const char* curve : {"bn254", "bls12_381"}) {
        for (const std::size_t length : {1, 63}) {
            const std::string file = saved("scalars", random_scalars(2 * length, length)),
                              z = as_hex(random_scalars(1, 7));
            const std::string lines = saved(
                "lines", run({"open", small_ptau(curve), file, "--length", std::to_string(length), "--at", z}).out);
            EXPECT_EQ(Process("/usr/bin/env",
                              {"node", fs::path(MILLRACE_ORACLE_DIR) / "check_openings.js", small_ptau(curve), file,
                               std::to_string(length), z, lines},
                              {})
                          .finish()
                          .out,
                      "true\ntrue\n")
                << curve;
        }
    }
}

TEST_F(KzgProofs, TheJsonFormOfASetupGivesTheSame) {
    const auto list = [&](std::size_t first, std::size_t count) {
        return fmt::format("[\"0x{}\"]", fmt::join(std::span(setup_lines_).subspan(first, count), "\",\r\n\"0x"));
    };
    const std::string json = fmt::format(R"({{"other": {}, "g1_monomial": {}, "g1_lagrange": {}, "g2_monomial": {}}})",
                                         list(2, 100), list(4163, 4096), list(2, 4096), list(4098, 65));
    expect_cell_proofs(lines_of(run({"blob", saved("setup.json", "\xef\xbb\xbf" + json), one_})).at(0), first_);
    EXPECT_TRUE(
        failed(run({"commit", saved("setup.json", std::string(json).erase(json.rfind(setup_lines_[9]), 2)), one_}), 2,
               "g1_lagrange[7] has 94"));
}

TEST_F(KzgProofs, WhatCannotBeDoneIsRefusedWithTheCause) {
    const std::string few = saved("few", random_scalars(60, 1));
    EXPECT_TRUE(failed(run({"blob", small_ptau("bls12_381"), few}), 2, "lacks the Lagrange points"));
    for (const std::string& z : Words{"0x05", "-1", "five", "0x" + std::string(64, 'f'), std::string(63, '0') + "7"})
        EXPECT_TRUE(failed(run({"open", setup_, one_, "--at=" + z}), 2, z.ends_with('f') ? "past the modulus" : "--at"))
            << z;
    Words many{"blob", setup_, "--cells"};
    many.resize(many.size() + 251, one_);
    EXPECT_TRUE(failed(run(many), 2, "only 250 fit"));

    Sections ptau(read_file(small_ptau("bn254")));
    const std::string commitment = run({"commit", small_ptau("bn254"), few}).out;
    // Another power takes tau's place. Commitments never needed it.
    ptau[3].replace(128, 128, ptau[3].substr(256, 128));
    EXPECT_TRUE(
        failed(run({"open", saved("other.ptau", ptau.joined()), few, "--at", "1"}), 2, "not the powers of its tau"));
    EXPECT_EQ(run({"commit", scratch_ / "other.ptau", few}).out, commitment);
    ptau[3].clear();
    EXPECT_TRUE(failed(run({"open", saved("other.ptau", ptau.joined()), few, "--at", "1"}), 2, "lacks tau in G2"));
    EXPECT_EQ(run({"commit", scratch_ / "other.ptau", few}).out, commitment);

    Words lines = setup_lines_;
    std::swap(lines[4163 + 127], lines[4163 + 191]);
    EXPECT_TRUE(failed(run({"blob", setup_of(lines), one_}), 2, "monomial points are not the powers"));
    lines.resize(4163);
    EXPECT_TRUE(failed(run({"blob", setup_of(lines), one_}), 2, "lacks the monomial points"));
    EXPECT_EQ(lines_of(run({"open", setup_, one_, "--at", "5"})).at(0).find("proof")->text,
              first_.proof_at(Fr::from_u64(5)));
}

TEST_F(KzgProofs, ManyOpeningsTakeSeveralBatchesAndKeepTheirOrder) {
    const std::string few = random_scalars(7 * 60, 5);
    const auto open = [&](const std::string& scalars) {
        return run({"open", small_ptau("bn254"), saved("scalars", scalars), "--length", "60", "--at", "3", "--timings",
                    scratch_ / "timings"})
            .out;
    };
    const std::string lines = open(few);
    EXPECT_TRUE(open(repeated(few, 400)) == repeated(lines, 400));
    EXPECT_EQ(read_json(MappedFile(scratch_ / "timings")).find("partitions")->items.size(), 2U);
}

}  // namespace

}  // namespace millrace::testing
