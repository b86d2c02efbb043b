#include <gmpxx.h>

#include <algorithm>

#include "common/formats/bellman/densities.hpp"
#include "common/formats/json.hpp"
#include "common/formats/primes.hpp"
#include "common/formats/snarkjs/r1cs.hpp"
#include "common/formats/snarkjs/wtns.hpp"
#include "common/matrices/matrix_layout.hpp"
#include "common/os/output_file.hpp"
#include "synth_worker/synthesis/synthesiser.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"
#include "tests/support/heap_partition.hpp"
#include "tests/support/sample.hpp"

namespace millrace::testing {
namespace {

using Numbers = std::vector<mpz_class>;

mpz_class number_of(const Scalar& value) {
    mpz_class number;
    mpz_import(number.get_mpz_t(), 4, -1, sizeof(Limb), 0, 0, value.limb);
    return number;
}

/// The remainder, never negative.
Scalar scalar_of(mpz_class number, const mpz_class& modulus) {
    mpz_mod(number.get_mpz_t(), number.get_mpz_t(), modulus.get_mpz_t());
    Scalar value{};
    mpz_export(value.limb, nullptr, -1, sizeof(Limb), 0, 0, number.get_mpz_t());
    return value;
}

void synthesise(const std::string& key, const std::string& witness) {
    const Matrices matrices(build_matrices(file_with(key)));
    HeapSegments lease({matrices.key().wires, matrices.rows()}, min_segment_bytes);
    Synthesiser().synthesise(matrices, file_with(witness), VectorForm::packed, lease.writable(), {});
}

/// Synthesises in both forms, and compares with unreduced integers.
void expect_vectors(const MappedFile& key, const MappedFile& witness_file, const Numbers& w, const Numbers& a,
                    const Numbers& b, const Numbers& c) {
    static Synthesiser reused;
    const Matrices matrices(build_matrices(key));
    const Scalar modulus = scalar_modulus(matrices.key().curve);
    for (const VectorForm form : {VectorForm::packed, VectorForm::plain}) {
        HeapSegments lease({w.size(), matrices.key().domain_size, form}, 1 << 20);
        reused.synthesise(matrices, witness_file, form, lease.writable(), {});
        const PartitionView view = read_partition(lease.readable(), {});
        const Numbers none;
        const Numbers* expected[] = {&w, &a, &b, form == VectorForm::plain ? &c : &none};
        for (std::size_t id = 0; id < vector_count; ++id) {
            const std::vector<Scalar> values = unpack_vector(view, static_cast<VectorId>(id), modulus);
            ASSERT_EQ(values.size(), expected[id]->size());
            for (std::size_t i = 0; i < values.size(); ++i) {
                ASSERT_TRUE(values[i] == scalar_of((*expected[id])[i], number_of(modulus))) << id << " at " << i;
            }
        }
    }
}

TEST(Synthesis, AgreesWithGmpOnEveryCasesR1cs) {
    for (const auto& folder : proving_cases()) {
        if (!std::filesystem::exists(folder / "circuit.r1cs")) continue;
        SCOPED_TRACE(folder);
        const MappedFile r1cs(folder / "circuit.r1cs"), witness_file(folder / "witness.wtns");
        const Witness witness = read_witness(witness_file);
        Numbers w, a, b, c;
        for (std::size_t wire = 0; wire < witness.values.size(); ++wire) w.push_back(number_of(witness.values[wire]));
        const auto sum = [&](const std::vector<Term>& terms) {
            mpz_class total = 0;
            for (const Term& term : terms) total += number_of(term.coefficient) * w[term.wire];
            return total;
        };
        for_each_constraint(r1cs, [&](std::uint64_t, const Constraint& row) {
            a.push_back(sum(row.a));
            b.push_back(sum(row.b));
            c.push_back(sum(row.c));
        });
        a.insert(a.end(), w.begin(), w.begin() + static_cast<std::ptrdiff_t>(read_r1cs_header(r1cs).publics + 1));
        b.resize(a.size());
        c.resize(a.size());
        expect_vectors(MappedFile(folder / "circuit.zkey"), witness_file, w, a, b, c);
    }
}

/// Random matrices and a random witness, whose values crowd the limits of the integer paths. The key's points are
/// blank, since synthesis reads none.
class RandomCircuit {
public:
    static constexpr std::uint32_t wires = 5000, domain_size = 1 << 14;

    RandomCircuit(const std::string& folder, std::uint64_t seed)
        : random_(seed),
          key_(read_file(data_path(folder) / "circuit.zkey")),
          witness_(read_file(data_path(folder) / "witness.wtns")),
          modulus_(number_of(scalar_modulus(read_key_header(file_with(key_.joined())).curve))) {
        const std::size_t point_bytes = key_[5].size() / 4, counts_at = 8 + point_bytes / 2 + sizeof(Scalar);
        key_[2] = patched(patched(key_[2], counts_at, wires), counts_at + 8, domain_size);
        for (const auto& [id, points] :
             {std::pair{5, wires}, {6, wires}, {7, 2 * wires}, {8, wires - 2}, {9, domain_size}}) {
            key_[id].assign(points * point_bytes, '\0');
        }
        witness_[1] = patched(witness_[1], 4 + sizeof(Scalar), wires);
        witness_[2].clear();
        for (std::uint32_t wire = 0; wire < wires; ++wire) {
            w_.push_back(wire == 0 ? 1 : draw_value());
            witness_[2] += bytes_of(scalar_of(w_.back(), modulus_));
        }
    }

    void add_entries(std::uint32_t matrix, std::uint32_t row, std::size_t count) {
        for (Numbers& sums : sums_) sums.resize(std::max<std::size_t>(sums.size(), row + 1));
        for (; count > 0; --count) {
            const auto wire = static_cast<std::uint32_t>(random_() % (row % 2 == 0 ? wires : 40));  // Some repeat.
            const mpz_class coefficient = draw_value();
            sums_[matrix][row] += coefficient * w_[wire];
            entries.push_back(bytes_of(std::array{matrix, row, wire}) +
                              bytes_of(scalar_of(coefficient << 512, modulus_)));
        }
    }

    void add_rows(std::uint32_t first, std::uint32_t end) {
        for (std::uint32_t line = 2 * first; line < 2 * end; ++line) add_entries(line % 2, line / 2, random_() % 4);
    }

    void expect_agreement() {
        key_[4] = bytes_of(static_cast<std::uint32_t>(entries.size()));
        for (const std::string& entry : entries) key_[4] += entry;
        Numbers c(sums_[0].size());
        for (std::size_t row = 0; row < c.size(); ++row) c[row] = sums_[0][row] * sums_[1][row];
        expect_vectors(file_with(key_.joined()), file_with(witness_.joined()), w_, sums_[0], sums_[1], c);
    }

    std::vector<std::string> entries;

private:
    mpz_class draw_value() {
        constexpr unsigned exponents[] = {0, 0, 0, 7, 31, 31, 32, 62, 63, 63, 64};
        if (random_() % 8 == 0) return number_of({random_(), random_(), random_(), random_()});
        mpz_class value = mpz_class(1) << exponents[random_() % std::size(exponents)];
        value += static_cast<long>(random_() % 3) - 1;
        return random_() % 2 == 0 ? value : -value;
    }

    std::mt19937_64 random_;
    Sections key_, witness_;
    mpz_class modulus_;
    Numbers w_, sums_[2];
};

TEST(Synthesis, AgreesWithGmpOnEmptyLinesHugeLinesAndValuesAtEveryLimit) {
    for (const char* folder : {"edge/one_constraint_bn", "edge/one_constraint_bls"}) {
        for (const std::uint32_t last_matrix : {0, 1}) {
            RandomCircuit circuit(folder, last_matrix);
            circuit.add_rows(3, 5000);
            circuit.add_entries(1, 5000, 20000);
            circuit.add_rows(9000, 12000);
            circuit.add_entries(last_matrix, RandomCircuit::domain_size - 1, 2);
            circuit.expect_agreement();
        }
    }
}

TEST(Synthesis, TakesEntriesInAnyOrder) {
    RandomCircuit circuit("edge/one_constraint_bn", 2);
    circuit.add_rows(0, 7000);
    circuit.add_entries(0, 7000, 1);
    auto& entries = circuit.entries;
    std::rotate(entries.begin(), entries.begin() + 8192, entries.begin() + 2 * 8192);  // Each task's part is in order.
    circuit.expect_agreement();
    std::stable_partition(entries.begin(), entries.end(), [](const std::string& entry) { return entry[0] == 0; });
    circuit.expect_agreement();
    std::shuffle(entries.begin(), entries.end(), std::mt19937_64(3));
    circuit.expect_agreement();
}

TEST(Synthesis, NamesTheFirstWirePastTheModulus) {
    const std::string key = sample("circuit.zkey");
    EXPECT_TRUE(fails_with(Fault::input, "wire 1 is not below the modulus",
                           [&] { synthesise(key, read_file(data_path("bad/public_plus_r.wtns"))); }));
    Sections witness(sample("witness.wtns"));
    const Scalar modulus = scalar_modulus(CurveId::bn254);
    witness[2] = patched(witness[2], 2 * sizeof(Scalar), std::array{modulus, modulus});
    EXPECT_TRUE(fails_with(Fault::input, "wire 2 is not", [&] { synthesise(key, witness.joined()); }));
}

TEST(Matrices, RefuseAKeyWithAnEntryOutOfRange) {
    for (const std::size_t offset : {4, 8, 12, 44}) {
        Sections key(sample("circuit.zkey"));
        key[4] = patched(key[4], offset, offset == 44 ? ~0U : 4U);
        EXPECT_TRUE(fails_with(Fault::input, "is damaged", [&] { build_matrices(file_with(key.joined())); })) << offset;
    }
    const std::string witness = sample("witness.wtns");
    EXPECT_GT(count_refused_mutations(sample("circuit.zkey"), 1000, [&](auto& key) { synthesise(key, witness); }), 50U);
}

TEST(Matrices, RefuseAFileThatIsNotFrozenOrHasAnIndexOutOfBounds) {
    const std::string built = content_of(MappedFile(build_matrices(file_with(sample("circuit.zkey"))), "matrices"));
    const auto mapping = [](const std::string& content) {
        return [=] { const Matrices m(memory_file_with(content)); };
    };
    MatrixLayout layout;
    std::memcpy(static_cast<void*>(&layout), built.data(), sizeof(layout));
    EXPECT_NO_THROW(mapping(built)());
    EXPECT_TRUE(fails_with(Fault::system, "out of bounds", mapping(patched(built, layout.entries_offset(), 4U))));
    EXPECT_TRUE(fails_with(Fault::system, "out of bounds", mapping(patched(built, layout.entries_offset() + 4, 9U))));
    EXPECT_TRUE(fails_with(Fault::system, "overlap", mapping(patched(built, layout.line_starts_offset() + 4, 9U))));
    EXPECT_TRUE(fails_with(Fault::system, "their size", mapping(built.substr(0, built.size() - 1))));
    EXPECT_TRUE(
        fails_with(Fault::system, "still be changed", [] { const Matrices m(SharedMemory::allocate("t", 4096)); }));
}

/// The bitmaps of a case's density.json, as a file.
std::string known_densities(const std::filesystem::path& folder) {
    const Json json = read_json(MappedFile(folder / "density.json"));
    const auto words = [&](std::string_view name) {
        const std::string& bits = json.find(name)->text;
        std::vector<std::uint64_t> result(bitmap_words(bits.size()));
        for (std::size_t i = 0; i < bits.size(); ++i) result[i / 64] |= std::uint64_t{bits[i] == '1'} << i % 64;
        return result;
    };
    return content_of(MappedFile(write_densities(json.find("b_input")->text.size(), json.find("a_aux")->text.size(),
                                                 words("a_aux"), words("b_input"), words("b_aux")),
                                 "the densities"));
}

void expect_bellpersons_vectors(const std::filesystem::path& folder, const MappedFile& r1cs) {
    SCOPED_TRACE(r1cs.name());
    CircuitMatrices built = build_matrices(r1cs, read_key_header(MappedFile(folder / "circuit.params")), "the key");
    EXPECT_TRUE(content_of(MappedFile(std::move(built.densities), "the densities")) == known_densities(folder));
    const Matrices matrices(std::move(built.matrices));
    HeapSegments segments({matrices.key().wires, matrices.rows(), VectorForm::plain}, 4 * min_segment_bytes);
    const MappedFile witness(folder / ("witness" + partition_suffixes(folder).front() + ".wtns"));
    Synthesiser().synthesise(matrices, witness, VectorForm::plain, segments.writable(), {});
    const PartitionView partition = read_partition(segments.readable(), {});
    std::string abc;
    for (const VectorId id : {VectorId::a, VectorId::b, VectorId::c}) {
        for (const Scalar& value : unpack_vector(partition, id, scalar_modulus(CurveId::bls12_381)))
            abc += bytes_of(value);
    }
    EXPECT_TRUE(abc == read_file(folder / "abc.bin"));
}

TEST(R1csMatrices, GiveTheDensitiesAndVectorsOfBellperson) {
    for (const auto& folder : bellman_cases()) expect_bellpersons_vectors(folder, MappedFile(folder / "circuit.r1cs"));
}

TEST(R1csMatrices, MergeRepeatedTermsAndDropThoseThatCancel) {
    const std::filesystem::path folder = data_path("bellman/sparse");
    const MappedFile original(folder / "extra/zero-coeffs.r1cs");
    const R1csHeader header = read_r1cs_header(original);
    const ScratchFolder scratch;
    OutputFile rewritten(scratch / "circuit.r1cs");
    write_r1cs(rewritten, header.curve, header.wires, header.publics, [&](const ConstraintSink& sink) {
        for_each_constraint(original, [&](std::uint64_t, Constraint constraint) {
            for (std::vector<Term>* terms : {&constraint.a, &constraint.b}) {
                for (std::uint32_t wire = 0; wire < header.wires; ++wire) {
                    terms->insert(terms->begin(), {wire, Scalar{5}});
                    terms->push_back({wire, scalar_modulus(header.curve) - Scalar{5}});
                }
            }
            sink(constraint);
        });
    });
    rewritten.commit();
    expect_bellpersons_vectors(folder, MappedFile(scratch / "circuit.r1cs"));
}

TEST(R1csMatrices, AreRefusedForAKeyWithOtherDensitiesOrAnotherDomain) {
    const MappedFile r1cs(data_path("bellman/sparse/circuit.r1cs"));
    KeyHeader key = read_key_header(MappedFile(data_path("bellman/sparse/circuit.params")));
    ++key.b_points;
    EXPECT_TRUE(fails_with(Fault::input, "53 wires in B, not 54", [&] { build_matrices(r1cs, key, "the key"); }));
    key.domain_size *= 2;
    EXPECT_TRUE(fails_with(Fault::input, "too few for a domain of 128", [&] { build_matrices(r1cs, key, "the key"); }));
}

}  // namespace
}  // namespace millrace::testing
