#include <algorithm>

#include "common/formats/snarkjs/r1cs.hpp"
#include "common/formats/snarkjs/wtns.hpp"
#include "common/formats/snarkjs/zkey.hpp"
#include "common/os/output_file.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"
#include "tests/support/sample.hpp"

namespace millrace::testing {
namespace {

void read_whole_key(const std::string& content) {
    const MappedFile file = file_with(content);
    with_curve(read_key_header(file).curve, [&]<class Curve>(Curve) {
        const ProvingKey<Curve> key = read_proving_key<Curve>(file);
        for (const auto& part : {key.a.bytes(), key.b1.bytes(), key.b2.bytes(), key.l.bytes(), key.h.bytes(),
                                 read_key_entries(file).bytes()}) {
            EXPECT_LE(part.data() + part.size(), file.bytes().data() + file.bytes().size());
        }
    });
}

void read_whole_witness(const std::string& content) {
    const MappedFile file = file_with(content);
    EXPECT_LT(read_witness(file).values.bytes().size(), content.size());
}

std::vector<Constraint> read_constraints(const std::string& content) {
    std::vector<Constraint> constraints;
    for_each_constraint(file_with(content), [&](std::uint64_t, const Constraint& row) { constraints.push_back(row); });
    return constraints;
}

const std::pair<const char*, std::function<void(const std::string&)>> readers[] = {
    {"circuit.zkey", read_whole_key}, {"witness.wtns", read_whole_witness}, {"circuit.r1cs", read_constraints}};

TEST(BinaryFormats, AgreeOnEveryCasesSizes) {
    for (const auto& folder : proving_cases()) {
        SCOPED_TRACE(folder);
        const KeyHeader key = read_key_header(MappedFile(folder / "circuit.zkey"));
        EXPECT_EQ(read_witness(MappedFile(folder / "witness.wtns"), key, "key").values.size(), key.wires);
        if (!std::filesystem::exists(folder / "circuit.r1cs")) continue;
        EXPECT_NO_THROW(check_r1cs_fits_key(MappedFile(folder / "circuit.r1cs"), key, "key"));
        std::uint64_t entries = key.publics + 1;
        for (const Constraint& row : read_constraints(read_file(folder / "circuit.r1cs"))) {
            entries += row.a.size() + row.b.size();
        }
        EXPECT_EQ(entries, key.matrix_entries);
    }
}

TEST(BinaryFormats, CallAFileCutAtAnyLengthTruncated) {
    for (const auto& reader : readers) {
        const std::string content = sample(reader.first);
        for (std::size_t size = 4; size < content.size(); ++size) {
            ASSERT_TRUE(fails_with(Fault::input, "truncated", [&] { reader.second(content.substr(0, size)); }))
                << reader.first << " cut to " << size;
        }
    }
}

TEST(BinaryFormats, StayInsideAFileWithChangedBytes) {
    for (const auto& [name, read] : readers) {
        for (const char* folder : {"edge/one_constraint_bn", "edge/domain2_bls"}) {
            EXPECT_GT(count_refused_mutations(sample(name, folder), 2000, read), 100U) << name;
        }
    }
}

TEST(BinaryFormats, TakeSectionsInAnyOrderAndSkipUnknownOnes) {
    for (const auto& [name, read] : readers) {
        Sections sections(sample(name));
        sections[77] = "from a later version";
        std::reverse(sections.list.begin(), sections.list.end());
        EXPECT_NO_THROW(read(sections.joined())) << name;
    }
}

TEST(BinaryFormats, RefuseAMissingRepeatedOrOverlongSection) {
    for (const auto& reader : readers) {
        Sections missing(sample(reader.first));
        Sections repeated = missing, overlong = missing;
        std::erase_if(missing.list, [](const auto& section) { return section.first == 2; });
        repeated.list.emplace_back(2, overlong[2]);
        overlong[2] += "more";
        EXPECT_TRUE(fails_with(Fault::input, "it has no", [&] { reader.second(missing.joined()); }));
        EXPECT_TRUE(fails_with(Fault::input, "it has 2", [&] { reader.second(repeated.joined()); }));
        EXPECT_TRUE(fails_with(Fault::input, "4 bytes longer", [&] { reader.second(overlong.joined()); }));
    }
}

TEST(Zkey, NamesWhatItWasGivenInsteadOfAGroth16Key) {
    const std::pair<std::string, const char*> mistakes[] = {
        {sample("plonk.zkey", "bad"), "key for PLONK"},
        {sample("fflonk.zkey", "bad"), "key for FFLONK"},
        {sample("lfs_pointer.zkey", "bad"), "git lfs pull"},
        {sample("witness.wtns"), "is a witness (.wtns), not a proving key (.zkey). Are the arguments"},
        {sample("circuit.r1cs"), "is a circuit (.r1cs)"},
        {sample("vkey.json"), "is JSON"},
        {"ptau and more", "powers-of-tau"},
        {"\n<!DOCTYPE html>", "HTML"},
        {"\x1f\x8b\x08", "Unpack it"},
        {"z", "header"},
        {patched(sample("circuit.zkey"), 4, std::uint32_t{3}), "version 3"},
    };
    for (const auto& mistake : mistakes) {
        EXPECT_TRUE(fails_with(Fault::input, mistake.second, [&] { read_whole_key(mistake.first); }));
    }
}

TEST(Zkey, ChecksItsHeadersPrimesAndCountsAgainstTheFile) {
    constexpr std::size_t base_prime = 4, scalar_prime = 40, wires = 72, publics = 76, domain = 80;
    const std::tuple<std::size_t, std::uint32_t, const char*> changes[] = {
        {base_prime, 1, "primes are not those of BN254"},
        {scalar_prime, 1, "unsupported prime"},
        {wires, ~0U, "A section is shorter"},
        {publics, 4, "4 public signals but only 4 wires"},
        {domain, 3, "not a power of two"},
        {domain, 1U << 27, "H section is shorter"},
        {domain, 1U << 29, "BN254 allows 2^28"},
    };
    for (const auto& [offset, value, words] : changes) {
        Sections key(sample("circuit.zkey"));
        key[2] = patched(key[2], offset, value);
        EXPECT_TRUE(fails_with(Fault::input, words, [&] { read_whole_key(key.joined()); }));
    }
}

TEST(Zkey, NeedsNoRecordOfItsCeremony) { EXPECT_NO_THROW(read_whole_key(sample("no_section10.zkey", "bad"))); }

TEST(Wtns, RefusesAWitnessThatDoesNotFitTheKey) {
    const KeyHeader key = read_key_header(file_with(sample("circuit.zkey")));
    const auto reading = [&](const std::string& content) {
        return [&key, content] { read_witness(file_with(content, "w.wtns"), key, "c.zkey"); };
    };
    EXPECT_TRUE(fails_with(Fault::input, "w.wtns has 24 values, but c.zkey expects 4",
                           reading(sample("witness.wtns", "edge/multidim_bn"))));
    EXPECT_TRUE(
        fails_with(Fault::input, "curve BLS12-381", reading(sample("witness.wtns", "edge/one_constraint_bls"))));
    EXPECT_TRUE(fails_with(Fault::input, "wire 0, must be 1", reading(sample("wire0_zero.wtns", "bad"))));
    EXPECT_TRUE(fails_with(Fault::input, "header", reading(sample("headerless.wtns", "bad"))));
    EXPECT_TRUE(fails_with(Fault::input, "millrace witness", reading(R"({"a": 3})")));
}

TEST(Wtns, IsWrittenAsSnarkjsWritesIt) {
    const MappedFile original(data_path("edge/multidim_bls/witness.wtns"));
    const Witness witness = read_witness(original);
    std::vector<Scalar> values(witness.values.size());
    for (std::size_t wire = 0; wire < values.size(); ++wire) values[wire] = witness.values[wire];
    const ScratchFolder folder;
    OutputFile copy(folder / "copy");
    write_witness(copy, witness.curve, values);
    copy.commit();
    EXPECT_EQ(read_file(folder / "copy"), content_of(original));
}

TEST(R1cs, WritesConstraintsAsCircomDoes) {
    const std::string original = sample("circuit.r1cs", "edge/multidim_bls");
    const R1csHeader header = read_r1cs_header(file_with(original));
    const ScratchFolder folder;
    OutputFile copy(folder / "copy");
    write_r1cs(copy, header.curve, header.wires, header.publics, [&](const ConstraintSink& sink) {
        for (const Constraint& row : read_constraints(original)) sink(row);
    });
    copy.commit();
    EXPECT_EQ(Sections(read_file(folder / "copy"))[2], Sections(original)[2]);
    EXPECT_EQ(read_r1cs_header(MappedFile(folder / "copy")).key_rows(), header.key_rows());
}

TEST(R1cs, NoticesCustomGatesOnlyIfTheyAreApplied) {
    Sections circuit(sample("circuit.r1cs"));
    circuit[4] = bytes_of(std::uint32_t{0});
    circuit[5] = bytes_of(std::uint32_t{0});
    EXPECT_FALSE(read_r1cs_header(file_with(circuit.joined())).uses_custom_gates);
    circuit[5] = bytes_of(std::uint32_t{1}) + std::string(8, '\0');
    EXPECT_TRUE(read_r1cs_header(file_with(circuit.joined())).uses_custom_gates);
}

TEST(R1cs, RefusesAWireOrACoefficientOutOfRange) {
    Sections wire(sample("circuit.r1cs"));
    Sections coefficient = wire;
    wire[2] = patched(wire[2], 4, std::uint32_t{4});
    coefficient[2] = patched(coefficient[2], 8, Bn254::Fr::modulus());
    EXPECT_TRUE(fails_with(Fault::input, "constraint 0 uses wire 4", [&] { read_constraints(wire.joined()); }));
    EXPECT_TRUE(fails_with(Fault::input, "past the modulus", [&] { read_constraints(coefficient.joined()); }));
}

}  // namespace
}  // namespace millrace::testing
