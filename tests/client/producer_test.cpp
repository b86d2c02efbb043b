#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <csignal>
#include <future>
#include <random>

#include "common/formats/snarkjs/zkey.hpp"
#include "tests/client/fixture.hpp"

namespace millrace::testing {
namespace {

using Producer = Library;

enum class Way : std::uint8_t { whole, shuffled_ranges, in_place };

void write_vector(millrace_lease* lease, int vector, const Scalars& values, Way way) {
    if (way == Way::in_place) {
        for (std::size_t first = 0, count = 0; first < values.size(); first += count) {
            void* place = nullptr;
            check(millrace_block(lease, vector, first / MILLRACE_BLOCK_SCALARS, &place, &count));
            std::memcpy(place, &values[first], count * sizeof(Scalar));
        }
        return;
    }
    std::mt19937_64 random(values.size());
    std::vector<std::pair<std::size_t, std::size_t>> ranges;
    for (std::size_t first = 0; first < values.size(); first += ranges.back().second) {
        const std::size_t wanted = way == Way::whole ? values.size() : 1 + random() % (1 + values.size() / 3);
        ranges.emplace_back(first, std::min(wanted, values.size() - first));
    }
    std::shuffle(ranges.begin(), ranges.end(), random);
    for (const auto& [first, count] : ranges) check(millrace_write(lease, vector, first, &values[first], count));
}

TEST_F(Producer, EveryWayToWriteVectorsGivesBellpersonsProof) {
    configure("segment_size: 256KiB\n");
    connect();
    for (const fs::path& folder : bellman_cases()) {
        for (const bool montgomery : {false, true}) {
            SCOPED_TRACE(fmt::format("{}, Montgomery: {}", folder.string(), montgomery));
            const Vectors vectors(folder, montgomery);
            const auto job = vectors.produce(find(vectors).get(), 6);
            std::string proofs;
            std::size_t partition = 0;
            for (const int form : {MILLRACE_VECTORS_PACKED, MILLRACE_VECTORS_PLAIN}) {
                for (const Way way : {Way::whole, Way::shuffled_ranges, Way::in_place}) {
                    auto lease = vectors.lease(job.get(), partition++, form);
                    for (int vector = 0; vector < (form == MILLRACE_VECTORS_PLAIN ? 4 : 3); ++vector)
                        write_vector(lease.get(), vector, vectors.values[vector], way);
                    check(millrace_commit(lease.release()));
                    proofs += vectors.proof;
                }
            }
            EXPECT_TRUE(compressed(job) == proofs);
        }
    }
    EXPECT_TRUE(leases_end());
}

TEST_F(Producer, VectorsOfSeveralBlocksAndSegmentsGiveTheSameProofAsTheirWitnessFile) {
    using Fr = Bn254::Fr;
    configure("segment_size: 132KiB\n");
    connect();
    const Case made = Case::generated(scratch_.path());
    const auto circuit = find(made.key);
    const std::uint64_t rows = handles::describe(circuit.get()).domain_size;
    ASSERT_GT(rows, MILLRACE_BLOCK_SCALARS);

    const MappedFile key(made.key), wtns(made.witness);
    const auto witness = read_witness(wtns).values;
    const auto entries = read_key_entries(key);
    std::array<Scalars, 3> montgomery{Scalars(), Scalars(rows), Scalars(rows)};
    for (std::size_t wire = 0; wire < witness.size(); ++wire)
        montgomery[0].push_back(Fr::from_int(witness[wire]).montgomery);
    for (std::size_t index = 0; index < entries.size(); ++index) {
        const ZkeyEntry entry = entries[index];
        Scalar& sum = montgomery[1 + entry.matrix][entry.row];
        // The coefficient's extra R makes up for the one that a plain witness value lacks.
        sum = (Fr{sum} + Fr{std::bit_cast<Scalar>(entry.coefficient)} * Fr{witness[entry.wire]}).montgomery;
    }

    const millrace_blinding blinding{{5}, {6}};
    const millrace_job_options options{.size = sizeof(options), .blindings = &blinding};
    const millrace_input input = path_input(made.witness);
    const auto submitted = make<millrace_job>(millrace_submit, circuit.get(), &input, 1, &options);
    const millrace_lease_options form{.size = sizeof(form), .scalars = MILLRACE_SCALARS_MONTGOMERY};
    for (const Way way : {Way::shuffled_ranges, Way::in_place}) {
        const auto job = make<millrace_job>(millrace_produce, circuit.get(), 1, &options);
        auto lease = make<millrace_lease>(millrace_lease_partition, job.get(), 0, rows, &form, MILLRACE_FOREVER);
        EXPECT_EQ(millrace_lease_needs_densities(lease.get()), 0);
        for (int vector = 0; vector < 3; ++vector) write_vector(lease.get(), vector, montgomery[vector], way);
        check(millrace_commit(lease.release()));
        EXPECT_EQ(handles::result(job.get(), MILLRACE_RESULT_PROOF_JSON),
                  handles::result(submitted.get(), MILLRACE_RESULT_PROOF_JSON));
    }
}

TEST_F(Producer, MistakesAreNamedAndFailOnlyTheirOwnJob) {
    connect();
    const auto circuit = find(sparse_);
    const Scalar modulus = Bls12381::Fr::modulus();
    const Scalars& a = sparse_.values[MILLRACE_VECTOR_A];
    const auto expect_refusal = [&](std::string_view words, const std::function<void(millrace_lease*)>& write) {
        const auto job = sparse_.produce(circuit.get());
        auto lease =
            make<millrace_lease>(millrace_lease_partition, job.get(), 0, sparse_.rows, nullptr, MILLRACE_FOREVER);
        write(lease.get());
        EXPECT_TRUE(gives(millrace_commit(lease.release()), MILLRACE_INVALID, words));
        EXPECT_NE(millrace_wait(job.get(), MILLRACE_FOREVER), MILLRACE_OK);
    };
    const auto all_but_a = [&](millrace_lease* lease) {
        const auto& bitmaps = sparse_.densities;
        check(millrace_write_densities(lease, bitmaps[0].data(), bitmaps[1].data(), bitmaps[2].data()));
        for (const int vector : {MILLRACE_VECTOR_WITNESS, MILLRACE_VECTOR_B}) sparse_.write(lease, vector);
    };

    expect_refusal("millrace_write_densities", [&](millrace_lease* lease) {
        EXPECT_EQ(millrace_lease_needs_densities(lease), 1);
        const Scalars other_form = in_montgomery_form(sparse_.values[0]);
        EXPECT_TRUE(
            gives(millrace_write(lease, 0, 0, other_form.data(), other_form.size()), MILLRACE_INVALID, "is not 1"));
    });
    expect_refusal("value 5 of a was never written", [&](millrace_lease* lease) {
        all_but_a(lease);
        void* place = nullptr;
        EXPECT_EQ(millrace_write(lease, MILLRACE_VECTOR_A, 0, a.data(), 5), MILLRACE_OK);
        EXPECT_TRUE(gives(millrace_write(lease, MILLRACE_VECTOR_A, 4, a.data(), 2), MILLRACE_INVALID,
                          "4 of a is written twice"));
        EXPECT_TRUE(
            gives(millrace_write(lease, MILLRACE_VECTOR_A, 6, a.data(), UINT64_MAX), MILLRACE_INVALID, "do not fit"));
        EXPECT_TRUE(gives(millrace_write(lease, MILLRACE_VECTOR_C, 0, a.data(), 1), MILLRACE_INVALID, "has no c"));
        EXPECT_TRUE(gives(millrace_block(lease, MILLRACE_VECTOR_A, 0, &place, nullptr), MILLRACE_INVALID, "in place"));
        EXPECT_TRUE(
            gives(millrace_block(lease, MILLRACE_VECTOR_A, 1, &place, nullptr), MILLRACE_INVALID, "has 1 blocks"));
    });
    Scalars unreduced = a;
    unreduced[7] = modulus;
    expect_refusal("value 7 of a is past the modulus", [&](millrace_lease* lease) {
        all_but_a(lease);
        write_vector(lease, MILLRACE_VECTOR_A, unreduced, Way::in_place);
    });
    expect_refusal("whose write failed", [&](millrace_lease* lease) {
        all_but_a(lease);
        EXPECT_TRUE(gives(millrace_write(lease, MILLRACE_VECTOR_A, 0, unreduced.data(), a.size()), MILLRACE_INVALID,
                          "value 7 of a is past the modulus"));
    });

    const auto job = sparse_.produce(circuit.get());
    millrace_lease* refused = nullptr;
    EXPECT_TRUE(
        gives(millrace_lease_partition(job.get(), 0, 65, nullptr, 0, &refused), MILLRACE_INVALID, "1 to 64 rows"));
    EXPECT_TRUE(
        gives(millrace_lease_partition(job.get(), 1, 58, nullptr, 0, &refused), MILLRACE_INVALID, "none is number 1"));
    auto lease = sparse_.lease(job.get());
    EXPECT_TRUE(
        gives(millrace_lease_partition(job.get(), 0, 58, nullptr, 0, &refused), MILLRACE_INVALID, "leased already"));
    sparse_.commit(std::move(lease));
    EXPECT_TRUE(compressed(job) == sparse_.proof);

    Vectors unsatisfied = sparse_;
    unsatisfied.values[0][1] = Scalar{12345};
    const auto wrong = unsatisfied.produce(circuit.get());
    unsatisfied.commit(unsatisfied.lease(wrong.get()));
    EXPECT_EQ(millrace_wait(wrong.get(), MILLRACE_FOREVER), MILLRACE_FAILED) << millrace_last_error();
    EXPECT_TRUE(leases_end());
}

TEST_F(Producer, OneThatIsOutOfDescriptorsIsToldToRaiseItsOwnLimit) {
    configure("segment_size: 132KiB\n");
    connect();
    const auto circuit = find(Case::generated(scratch_.path()).key);
    const auto job = make<millrace_job>(millrace_produce, circuit.get(), 1, nullptr);
    rlimit usual{};
    ::getrlimit(RLIMIT_NOFILE, &usual);
    // Room for the connection, and for at most three of the lease's segments.
    const rlimit tight{static_cast<rlim_t>(Descriptor::duplicate_of(STDERR_FILENO).get()) + 4, usual.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &tight);
    millrace_lease* none = nullptr;
    const millrace_status refusal = millrace_lease_partition(job.get(), 0, 1, nullptr, MILLRACE_FOREVER, &none);
    ::setrlimit(RLIMIT_NOFILE, &usual);
    EXPECT_TRUE(gives(refusal, MILLRACE_SYSTEM, "this process may open"));
    EXPECT_TRUE(leases_end());
}

TEST_F(Producer, OneThatIsKilledAtAnyStepLeaksNothing) {
    connect();
    const auto circuit = find(sparse_);
    constexpr int steps = 6;
    for (int last = 0; last < steps; ++last) {
        SCOPED_TRACE(last);
        const pid_t child = ::fork();
        if (child == 0) {
            auto step = [left = last]() mutable { (void)(left-- == 0 && ::raise(SIGKILL) == 0); };
            try {
                const auto job = sparse_.produce(circuit.get(), 2);
                step();
                sparse_.commit(sparse_.lease(job.get(), 0));
                step();
                millrace_lease* asked = nullptr;
                millrace_lease_partition(job.get(), 1, sparse_.rows, nullptr, 0, &asked);
                step();
                auto lease = asked != nullptr ? Owned<millrace_lease>(asked) : sparse_.lease(job.get(), 1);
                step();
                for (int vector = 0; vector < MILLRACE_VECTOR_C; ++vector) sparse_.write(lease.get(), vector);
                step();
                const auto& bitmaps = sparse_.densities;
                check(millrace_write_densities(lease.get(), bitmaps[0].data(), bitmaps[1].data(), bitmaps[2].data()));
                check(millrace_commit(lease.release()));
                step();
            } catch (const std::exception& error) {
                fmt::print(stderr, "{}\n", error.what());
            }
            ::_exit(1);
        }
        int ending = 0;
        ASSERT_EQ(::waitpid(child, &ending, 0), child);
        ASSERT_TRUE(WIFSIGNALED(ending) && WTERMSIG(ending) == SIGKILL);
        ASSERT_TRUE(eventually([&] { return status().load.unfinished_jobs == 0; }));
        ASSERT_TRUE(leases_end());
    }
    EXPECT_EQ(status().load.failed_jobs, steps - 1U);
    EXPECT_EQ(status().load.proved_jobs, 1U);
}

TEST_F(Producer, ItsJobOutlivesGpuWorkersThatAreKilledMidProof) {
    use_fake_gpu();
    connect();
    const auto job = sparse_.produce(find(sparse_).get());
    set_fault("stall");
    sparse_.commit(sparse_.lease(job.get()));
    for (unsigned stalls = 1; stalls <= 2; ++stalls) {
        ASSERT_TRUE(eventually([&] { return count("stalled") == stalls; }));
        ::kill(pids(protocol::Role::gpu).at(0), SIGKILL);
    }
    set_fault("none");
    EXPECT_TRUE(compressed(job) == sparse_.proof);
    EXPECT_TRUE(leases_end());
}

TEST_F(Producer, ALeaseThatHasNoRoomTimesOutKeepsItsPlaceAndWakesAtCancel) {
    configure("segment_size: 256MiB\nmemory_budget: 500MiB\n");
    connect();
    const auto circuit = find(sparse_);
    const auto job = sparse_.produce(circuit.get(), 2), cancelled = sparse_.produce(circuit.get());
    auto first = sparse_.lease(job.get(), 0);
    millrace_lease* none = nullptr;
    ASSERT_TRUE(
        gives(millrace_lease_partition(job.get(), 1, sparse_.rows, nullptr, 20, &none), MILLRACE_TIMEOUT, "lease"));

    auto waiter = std::async(std::launch::async, millrace_lease_partition, cancelled.get(), 0, sparse_.rows, nullptr,
                             MILLRACE_FOREVER, &none);
    EXPECT_EQ(millrace_cancel(cancelled.get()), MILLRACE_OK);
    EXPECT_EQ(waiter.get(), MILLRACE_CANCELLED);

    sparse_.commit(std::move(first));
    sparse_.commit(sparse_.lease(job.get(), 1));
    EXPECT_TRUE(compressed(job) == sparse_.proof + sparse_.proof);
}

TEST_F(Producer, ManyThreadsShareACircuitAJobAndALease) {
    connect();
    constexpr std::size_t threads = 12;
    const auto circuit = find(sparse_);
    const auto shared = sparse_.produce(circuit.get(), threads);
    std::vector<std::future<std::string>> proofs;
    std::string joined;
    for (std::size_t thread = 0; thread < threads; ++thread) {
        joined += sparse_.proof;
        proofs.push_back(std::async(std::launch::async, [&, thread] {
            auto lease = sparse_.lease(shared.get(), thread);
            const auto write_every_other = [&](std::size_t start) {
                for (int vector = 0; vector < MILLRACE_VECTOR_C; ++vector) {
                    for (std::size_t index = start; index < sparse_.values[vector].size(); index += 2)
                        check(millrace_write(lease.get(), vector, index, &sparse_.values[vector][index], 1));
                }
            };
            auto odd = std::async(std::launch::async, write_every_other, 1);
            write_every_other(0);
            odd.get();
            check(millrace_commit(lease.release()));

            const auto own = sparse_.produce(find(sparse_).get());
            sparse_.commit(sparse_.lease(own.get()));
            return compressed(shared) + compressed(own);
        }));
    }
    for (auto& proof : proofs) EXPECT_TRUE(proof.get() == joined + sparse_.proof);
    EXPECT_TRUE(leases_end());
    EXPECT_EQ(status().circuits.size(), 1U);
}

}  // namespace
}  // namespace millrace::testing
