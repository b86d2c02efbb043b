#pragma once

#include <cstring>

#include "client/handles.hpp"
#include "common/algebra/curves.hpp"
#include "common/formats/integer_text.hpp"
#include "common/formats/json.hpp"
#include "common/formats/snarkjs/wtns.hpp"
#include "tests/integration/harness.hpp"

namespace millrace::testing {

using handles::check;
using handles::make;
using handles::Owned;
using Scalars = std::vector<Scalar>;

inline Scalars in_montgomery_form(Scalars values) {
    for (Scalar& value : values) value = Bls12381::Fr::from_int(value).montgomery;
    return values;
}

/// The first partition of one of bellperson's cases, as a producer has it.
struct Vectors {
    explicit Vectors(const fs::path& folder, bool montgomery = false) : folder(folder), montgomery(montgomery) {
        const std::string suffix = partition_suffixes(folder).front(), abc = read_file(folder / "abc.bin");
        proof = read_file(folder / ("proof" + suffix + ".bin"));
        const MappedFile wtns(folder / ("witness" + suffix + ".wtns"));
        const auto witness = read_witness(wtns).values;
        for (std::size_t wire = 0; wire < witness.size(); ++wire) values[0].push_back(witness[wire]);
        rows = abc.size() / sizeof(Scalar) / 3;
        for (std::size_t vector = 1; vector < 4; ++vector) {
            values[vector].resize(rows);
            std::memcpy(values[vector].data(), &abc[(vector - 1) * rows * sizeof(Scalar)], rows * sizeof(Scalar));
        }

        const Json rs = read_json(MappedFile(folder / "rs.json"));
        blinding = {*parse_integer<4>(rs.find("r")->text), *parse_integer<4>(rs.find("s")->text)};
        if (montgomery) {
            for (Scalars& vector : values) vector = in_montgomery_form(vector);
            blinding = in_montgomery_form(blinding);
        }

        const Json density = read_json(MappedFile(folder / "density.json"));
        for (const char* name : {"a_aux", "b_input", "b_aux"}) {
            const std::string& bits = density.find(name)->text;
            // The bits past the end are set, which must not matter.
            auto& words = densities.emplace_back(bits.size() / 64 + 1, ~std::uint64_t{0});
            for (std::size_t bit = 0; bit < bits.size(); ++bit) words[bit / 64] ^= Limb{bits[bit] == '0'} << bit % 64;
        }
        inputs = density.find("b_input")->text.size();
    }

    [[nodiscard]] std::vector<millrace_blinding> blindings(std::size_t partitions) const {
        millrace_blinding one;
        std::memcpy(&one, blinding.data(), sizeof(one));
        return {partitions, one};
    }

    [[nodiscard]] Owned<millrace_job> produce(millrace_circuit* circuit, std::size_t partitions = 1) const {
        const auto given = blindings(partitions);
        const millrace_job_options options{
            .size = sizeof(options), .blindings = given.data(), .blinding_scalars = montgomery};
        return make<millrace_job>(millrace_produce, circuit, partitions, &options);
    }

    [[nodiscard]] Owned<millrace_lease> lease(millrace_job* job, std::size_t partition = 0,
                                              int vectors = MILLRACE_VECTORS_PACKED) const {
        const millrace_lease_options options{sizeof(options), vectors, montgomery};
        auto lease = make<millrace_lease>(millrace_lease_partition, job, partition, rows, &options, MILLRACE_FOREVER);
        check(millrace_write_densities(lease.get(), densities[0].data(), densities[1].data(), densities[2].data()));
        return lease;
    }

    void write(millrace_lease* lease, int vector) const {
        check(millrace_write(lease, vector, 0, values[vector].data(), values[vector].size()));
    }

    /// Into a packed lease.
    void commit(Owned<millrace_lease> lease) const {
        for (int vector = 0; vector < MILLRACE_VECTOR_C; ++vector) write(lease.get(), vector);
        check(millrace_commit(lease.release()));
    }

    fs::path folder;
    bool montgomery;
    /// By MILLRACE_VECTOR_ constant.
    std::array<Scalars, 4> values;
    std::uint64_t rows, inputs;
    /// r and s.
    Scalars blinding;
    std::vector<std::vector<std::uint64_t>> densities;
    std::string proof;
};

inline millrace_input path_input(const fs::path& path) { return {.name = path.c_str()}; }

inline std::string compressed(const Owned<millrace_job>& job) {
    return std::string(handles::result(job.get(), MILLRACE_RESULT_COMPRESSED));
}

inline ::testing::AssertionResult gives(millrace_status status, millrace_status wanted, std::string_view words) {
    const std::string_view message = millrace_last_error();
    if (status == wanted && message.find(words) != std::string_view::npos) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "status " << status << ", and the last error is: " << message;
}

class Library : public Programs {
protected:
    void connect() {
        up();
        const millrace_connect_options options{.size = sizeof(options), .folder = cluster_.c_str()};
        handle_ = make<millrace_cluster>(millrace_connect, &options);
    }

    Owned<millrace_circuit> find(const fs::path& key) {
        const millrace_input input = path_input(key);
        return make<millrace_circuit>(millrace_find_circuit, handle_.get(), &input, MILLRACE_FOREVER);
    }
    Owned<millrace_circuit> find(const Vectors& vectors) { return find(vectors.folder / "circuit.params"); }

    bool leases_end() {
        return eventually([this] { return status().load.leased_segments == 0; });
    }

    Owned<millrace_cluster> handle_;
    const Vectors sparse_{data_path("bellman/sparse")};
};

}  // namespace millrace::testing
