// Millrace's circuits against the digests of what rust-fil-proofs makes of the same requests.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <nettle/sha2.h>

#include <cstdlib>
#include <set>

#include "common/filecoin/hashes.hpp"
#include "common/filecoin/requests/json_fields.hpp"
#include "common/filecoin/statement.hpp"
#include "common/formats/bellman/densities.hpp"
#include "common/formats/integer_text.hpp"
#include "synth_worker/filecoin/plain/description.hpp"
#include "tests/filecoin/helpers.hpp"

namespace millrace::filecoin {
namespace {

/// A stream's SHA-256. Where the case has running digests, the first that differs says where to look.
class StreamDigest {
public:
    StreamDigest(const JsonField& expected, std::string name, std::uint64_t step)
        : expected_(expected), name_(std::move(name)), step_(step) {
        sha256_init(&context_);
    }

    void add(ByteSpan bytes) { sha256_update(&context_, bytes.size(), bytes.data()); }

    /// After so many more wires or rows.
    void count(std::uint64_t more) {
        if ((count_ += more) % step_ != 0 || has_differed_ || !expected_.has(name_ + "_running")) return;
        has_differed_ = !hex().starts_with(expected_[name_ + "_running"].json().items.at(count_ / step_ - 1).text);
        EXPECT_FALSE(has_differed_) << name_ << " first differs in the " << step_ << " before " << count_;
    }

    void expect_match() const { EXPECT_EQ(hex(), expected_[name_ + "_sha256"].text()) << name_; }

private:
    [[nodiscard]] std::string hex() const {
        sha256_ctx copy = context_;
        Bytes32 digest;
        sha256_digest(&copy, digest.size(), digest.data());
        return fmt::format("{:02x}", fmt::join(digest, ""));
    }

    JsonField expected_;
    std::string name_;
    std::uint64_t step_, count_ = 0;
    sha256_ctx context_{};
    bool has_differed_ = false;
};

class FilecoinCase : public ::testing::TestWithParam<std::string> {
protected:
    void SetUp() override {
        folder = case_folder(GetParam()).value();
        json = read_json(MappedFile(folder / "expected.json"));
        const JsonField given = expected()["shape"];
        const std::string& kind = given["kind"].text();
        shape = Shape::standard(Shape::parse((kind == "window" ? "wpost" : kind) + "-2k").kind,
                                given["sector_size"].number())
                    .value();
        if (given.has("layers")) shape.layers = given["layers"].number();
        if (given.has("sectors")) shape.sectors = given["sectors"].number();
    }

    [[nodiscard]] JsonField expected() const { return {json, GetParam()}; }
    [[nodiscard]] std::uint64_t expected_count(std::string_view name) const {
        return expected()["counts"][name].number();
    }
    [[nodiscard]] StreamDigest digest_of(const JsonField& object, const std::string& name) const {
        return {object, name, expected()["running_step"].number()};
    }

    /// The rows that bellperson appends are not in the digests.
    void expect_vectors(const Synthesised& written, const JsonField& wanted) const {
        for (const auto& [id, name] :
             {std::pair{VectorId::witness, "witness"}, {VectorId::a, "a"}, {VectorId::b, "b"}, {VectorId::c, "c"}}) {
            StreamDigest digest = digest_of(wanted, name);
            const std::uint64_t size =
                id == VectorId::witness ? expected_count("inputs") + expected_count("aux") : expected_count("rows");
            for (std::uint64_t index = 0; index < block_count(size); ++index) {
                std::vector<Element> values = written.block(id, index);
                values.resize(block_size(size, index));
                digest.add(bytes_of(values));
                digest.count(values.size());
            }
            digest.expect_match();
        }
    }

    std::filesystem::path folder;
    Json json;
    Shape shape;
};

TEST_P(FilecoinCase, HasTheSameMatricesAndDensities) {
    StreamDigest digest = digest_of(expected(), "matrices");
    std::vector<bool> in_a(expected_count("inputs") + expected_count("aux")), in_b(in_a);
    const auto on_row = [&](const Constraint& row) {
        for (const std::vector<Term>* terms : {&row.a, &row.b, &row.c}) {
            digest.add(bytes_of(static_cast<std::uint32_t>(terms->size())));
            for (const Term& term : *terms) {
                digest.add(bytes_of(term.wire));
                digest.add(bytes_of(term.coefficient));
                if (terms != &row.c) (terms == &row.a ? in_a : in_b).at(term.wire) = true;
            }
        }
        digest.count(1);
    };
    describe(Partition::blank(shape), {.on_row = on_row});
    digest.expect_match();

    const KeyHeader key{.format = KeyFormat::params,
                        .wires = in_a.size(),
                        .publics = expected_count("inputs") - 1,
                        .a_points = expected_count("inputs") + expected_count("density_a_aux"),
                        .b_points = expected_count("density_b_input") + expected_count("density_b_aux")};
    const Densities densities = read_densities(MappedFile(densities_of(shape), "the densities"), key, "the key");
    for (std::uint64_t wire = 0; wire < key.wires; ++wire) {
        ASSERT_EQ(densities.a.points_before(wire + 1) > densities.a.points_before(wire),
                  in_a[wire] || wire <= key.publics);
        ASSERT_EQ(densities.b.points_before(wire + 1) > densities.b.points_before(wire), in_b[wire]);
    }
    const PartitionShape vectors = Synthesiser(shape).vectors();
    EXPECT_EQ(vectors.wires, key.wires);
    EXPECT_EQ(vectors.rows, expected_count("rows") + expected_count("inputs"));
}

class FilecoinRequest : public FilecoinCase {};

TEST_P(FilecoinRequest, GivesTheSameInputsAndVectorsOnTheFastPath) {
    const std::vector<Partition> partitions = files_in(folder).read(shape);
    const std::vector<JsonField> wanted = expected()["partitions"].items();
    ASSERT_EQ(partitions.size(), wanted.size());
    for (std::size_t i = 0; i < partitions.size(); ++i) {
        std::vector<std::string> inputs, wanted_inputs;
        for (const Element& input : public_inputs(partitions[i])) inputs.push_back(to_decimal(input.plain));
        for (const JsonField& input : wanted[i]["public_inputs"].items()) wanted_inputs.push_back(input.text());
        EXPECT_EQ(inputs, wanted_inputs);

        const Synthesised written(partitions[i]);
        ASSERT_TRUE(written.usage);
        expect_vectors(written, wanted[i]);
    }
}

/// Those of 100 million rows take minutes and 12 GiB, so they run only with MILLRACE_LARGE_CASES set.
std::vector<std::string> case_names(bool with_request) {
    std::set<std::string> names;
    for (const auto& folder : {testing::data_path("filecoin"), testing::outside_case_path("filecoin")}) {
        std::error_code absent;
        for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
            const std::filesystem::path& path = entry.path();
            if (!exists(path / (with_request ? "request.json" : "expected.json"))) continue;
            const std::string name = path.filename();
            const bool is_large = name.ends_with("-32g") && name.find("winning") == std::string::npos;
            if (!is_large || std::getenv("MILLRACE_LARGE_CASES") != nullptr) names.insert(name);
        }
    }
    return {names.begin(), names.end()};
}

std::string as_test_name(const ::testing::TestParamInfo<std::string>& info) {
    std::string name = info.param;
    std::replace(name.begin(), name.end(), '-', '_');
    return name;
}

INSTANTIATE_TEST_SUITE_P(Digests, FilecoinCase, ::testing::ValuesIn(case_names(false)), as_test_name);
INSTANTIATE_TEST_SUITE_P(Digests, FilecoinRequest, ::testing::ValuesIn(case_names(true)), as_test_name);

}  // namespace
}  // namespace millrace::filecoin
