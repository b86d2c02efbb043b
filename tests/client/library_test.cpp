#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "tests/client/fixture.hpp"
#include "tests/integration/polynomial_cases.hpp"

namespace millrace::testing {
namespace {

Owned<millrace_job> submit_path(millrace_circuit* circuit, const fs::path& witness) {
    const millrace_input input = path_input(witness);
    return make<millrace_job>(millrace_submit, circuit, &input, 1, nullptr);
}

TEST_F(Library, WitnessFilesGiveBellpersonsProofsWithAllPartitionsInOneJob) {
    connect();
    for (const fs::path& folder : bellman_cases()) {
        SCOPED_TRACE(folder);
        const fs::path key_path = folder / "circuit.params", r1cs_path = folder / "circuit.r1cs";
        const millrace_input key = path_input(key_path), r1cs = path_input(r1cs_path);
        const millrace_circuit_options with_r1cs{.size = sizeof(with_r1cs), .r1cs = &r1cs};
        const auto circuit =
            make<millrace_circuit>(millrace_add_circuit, handle_.get(), "case", &key, &with_r1cs, MILLRACE_FOREVER);

        std::vector<MappedFile> files;
        std::vector<millrace_input> inputs;
        std::string proofs;
        for (const std::string& suffix : partition_suffixes(folder)) {
            const MappedFile& file = files.emplace_back(folder / ("witness" + suffix + ".wtns"));
            inputs.push_back({nullptr, inputs.size() % 2 == 0 ? MILLRACE_INPUT_BUFFER : MILLRACE_INPUT_DESCRIPTOR,
                              file.descriptor().get(), file.bytes().data(), file.bytes().size()});
            proofs += read_file(folder / ("proof" + suffix + ".bin"));
        }
        const Vectors first(folder);
        auto blindings = first.blindings(inputs.size());
        const millrace_job_options options{.size = sizeof(options), .blindings = blindings.data()};
        auto job = make<millrace_job>(millrace_submit, circuit.get(), inputs.data(), inputs.size(), &options);
        EXPECT_TRUE(compressed(job) == proofs);

        const std::size_t publics_bytes = (first.inputs - 1) * sizeof(Scalar);
        const std::string_view publics = handles::result(job.get(), MILLRACE_RESULT_PUBLICS);
        ASSERT_EQ(publics.size(), inputs.size() * publics_bytes);
        EXPECT_EQ(std::memcmp(publics.data(), &first.values[0][1], publics_bytes), 0);

        blindings[0] = {};
        job = make<millrace_job>(millrace_submit, circuit.get(), inputs.data(), 1, &options);
        EXPECT_TRUE(compressed(job) == read_file(folder / "extra/proof-r0-s0.bin"));
        check(millrace_remove_circuit(handle_.get(), "case"));
    }
}

TEST_F(Library, ResultsVerifyAndEachFailureHasItsStatusAndCause) {
    millrace_cluster* none = nullptr;
    const millrace_connect_options early{.size = sizeof(early), .folder = cluster_.c_str()};
    EXPECT_TRUE(gives(millrace_connect(&early, &none), MILLRACE_RETRY, "no cluster is running"));
    connect();
    millrace_circuit* unknown = nullptr;
    EXPECT_TRUE(
        gives(millrace_open_circuit(handle_.get(), "tiny", &unknown), MILLRACE_FAILED, "no circuit named tiny"));
    add("tiny", tiny_);
    const auto circuit = make<millrace_circuit>(millrace_open_circuit, handle_.get(), "tiny");
    EXPECT_EQ(handles::describe(circuit.get()).curve, MILLRACE_CURVE_BN254);

    const auto job = submit_path(circuit.get(), tiny_.witness);
    write_file(proof_, std::string(handles::result(job.get(), MILLRACE_RESULT_PROOF_JSON)));
    write_file(publics_, std::string(handles::result(job.get(), MILLRACE_RESULT_PUBLICS_JSON)));
    EXPECT_TRUE(outputs_verify(tiny_));
    EXPECT_TRUE(succeeded(result(millrace_job_id(job.get()))));
    const char* bytes = nullptr;
    EXPECT_TRUE(
        gives(millrace_result(job.get(), MILLRACE_RESULT_COMPRESSED, &bytes, nullptr), MILLRACE_INVALID, "BN254"));
    EXPECT_EQ(millrace_cancel(job.get()), MILLRACE_OK);
    EXPECT_EQ(millrace_wait(job.get(), 0), MILLRACE_OK);

    const auto wrong = submit_path(circuit.get(), data_path("bad/unsatisfied.wtns"));
    EXPECT_TRUE(gives(millrace_wait(wrong.get(), MILLRACE_FOREVER), MILLRACE_FAILED, "does not satisfy"));
    EXPECT_EQ(millrace_result(wrong.get(), MILLRACE_RESULT_RAW, &bytes, nullptr), MILLRACE_FAILED);
    EXPECT_EQ(millrace_result(wrong.get(), MILLRACE_RESULT_LOG, &bytes, nullptr), MILLRACE_OK);

    millrace_job* refused = nullptr;
    const millrace_input absent{.name = "absent.wtns"}, witness = path_input(tiny_.witness);
    const auto submit_with = [&](const millrace_job_options& options) {
        return millrace_submit(circuit.get(), &witness, 1, &options, &refused);
    };
    EXPECT_TRUE(gives(millrace_submit(circuit.get(), &absent, 1, nullptr, &refused), MILLRACE_INVALID, "absent.wtns"));
    EXPECT_TRUE(gives(millrace_submit(nullptr, &witness, 1, nullptr, &refused), MILLRACE_INVALID, "`circuit` is null"));
    EXPECT_TRUE(gives(millrace_submit(circuit.get(), &witness, 0, nullptr, &refused), MILLRACE_INVALID, "partitions"));
    EXPECT_TRUE(gives(submit_with({}), MILLRACE_INVALID, "sizeof"));
    EXPECT_TRUE(gives(submit_with({sizeof(millrace_job_options), 9}), MILLRACE_INVALID, "`priority` is 9"));
    millrace_blinding large{};
    large.s[31] = 0xff;
    EXPECT_TRUE(gives(submit_with({.size = sizeof(millrace_job_options), .blindings = &large}), MILLRACE_INVALID,
                      "s of partition 0 is past the modulus"));

    struct {
        millrace_job_options known;
        std::uint64_t later;
    } newer{{.size = sizeof(newer)}, 1};
    EXPECT_TRUE(gives(submit_with(newer.known), MILLRACE_INVALID, "does not have"));
    EXPECT_EQ(refused, nullptr);
    newer.later = 0;
    const millrace_job_options older{.size = sizeof(std::size_t), .priority = 9};
    for (const millrace_job_options* options : {&std::as_const(newer.known), &older})
        EXPECT_NO_THROW(make<millrace_job>(millrace_submit, circuit.get(), &witness, 1, options));

    EXPECT_EQ(millrace_remove_circuit(handle_.get(), "tiny"), MILLRACE_OK);
    EXPECT_TRUE(gives(millrace_submit(circuit.get(), &witness, 1, nullptr, &refused), MILLRACE_FAILED, "no circuit"));
}

TEST_F(Library, AnInputIsSynthesisedAndItsLogSurvivesAFailedAssert) {
    connect();
    const fs::path key_path = data_path("edge/assert_log_bn/circuit.zkey"),
                   wasm_path = data_path("edge/assert_log_bn/circuit.wasm");
    const millrace_input key = path_input(key_path), wasm = path_input(wasm_path);
    const millrace_circuit_options options{.size = sizeof(options), .wasm = &wasm};
    const auto circuit =
        make<millrace_circuit>(millrace_add_circuit, handle_.get(), "logs", &key, &options, MILLRACE_FOREVER);
    for (const int a : {7, 100}) {
        const std::string json = fmt::format(R"({{"a": {}, "sq": {}}})", a, a * a);
        const millrace_input input{.kind = MILLRACE_INPUT_BUFFER, .bytes = json.data(), .size_bytes = json.size()};
        const auto job = make<millrace_job>(millrace_submit, circuit.get(), &input, 1, nullptr);
        if (a < 100) {
            EXPECT_THAT(handles::result(job.get(), MILLRACE_RESULT_PUBLICS_JSON), ::testing::HasSubstr(R"("343")"));
        } else {
            EXPECT_TRUE(gives(millrace_wait(job.get(), MILLRACE_FOREVER), MILLRACE_FAILED, "Inner"));
        }
        const char* log = nullptr;
        ASSERT_EQ(millrace_result(job.get(), MILLRACE_RESULT_LOG, &log, nullptr), MILLRACE_OK);
        EXPECT_THAT(log, ::testing::StartsWith(fmt::format("a is {}\n", a)));
    }
}

TEST_F(Library, CancellingWakesEveryWaiterAndARestartEndsOnlyAProducersJob) {
    use_fake_gpu();
    connect();
    const auto circuit = find(tiny_.key);
    set_fault("stall");
    const auto job = submit_path(circuit.get(), tiny_.witness), kept = submit_path(circuit.get(), tiny_.witness);
    EXPECT_TRUE(gives(millrace_wait(job.get(), 5), MILLRACE_TIMEOUT, millrace_job_id(job.get())));
    std::array<std::future<millrace_status>, 4> waiters;
    for (auto& waiter : waiters) waiter = std::async(std::launch::async, millrace_wait, job.get(), MILLRACE_FOREVER);
    EXPECT_EQ(millrace_cancel(job.get()), MILLRACE_OK);
    for (auto& waiter : waiters) EXPECT_EQ(waiter.get(), MILLRACE_CANCELLED);

    const auto produced = make<millrace_job>(millrace_produce, circuit.get(), 1, nullptr);
    for (auto& waiter : waiters) waiter = std::async(std::launch::async, millrace_wait, kept.get(), MILLRACE_FOREVER);
    ::kill(status().coordinator_pid, SIGKILL);
    EXPECT_TRUE(gives(millrace_wait(produced.get(), MILLRACE_FOREVER), MILLRACE_RETRY, "coordinator stopped"));
    set_fault("none");
    for (auto& waiter : waiters) EXPECT_EQ(waiter.get(), MILLRACE_OK);
    EXPECT_EQ(millrace_wait(submit_path(circuit.get(), tiny_.witness).get(), MILLRACE_FOREVER), MILLRACE_OK);
}

TEST_F(Library, AWaitOutlastsTheWholeClusterAndADrainMeansRetry) {
    use_fake_gpu();
    connect();
    const auto circuit = find(tiny_.key);
    set_fault("stall");
    const auto job = submit_path(circuit.get(), tiny_.witness);
    ASSERT_TRUE(succeeded(run({"drain"})));
    const millrace_input witness = path_input(tiny_.witness);
    millrace_job* refused = nullptr;
    EXPECT_TRUE(gives(millrace_submit(circuit.get(), &witness, 1, nullptr, &refused), MILLRACE_RETRY, "drain"));

    kill_cluster();
    EXPECT_TRUE(gives(millrace_wait(job.get(), 60), MILLRACE_TIMEOUT, millrace_job_id(job.get())));
    set_fault("none");
    up();
    EXPECT_EQ(millrace_wait(job.get(), MILLRACE_FOREVER), MILLRACE_OK);
}

TEST_F(Library, AKeyThatWasFoundBeforeItWasAddedTakesTheOperatorsName) {
    connect();
    ASSERT_NE(find(tiny_.key), nullptr);
    EXPECT_THAT(status().circuits.at(0).name, ::testing::StartsWith("key-"));
    add("tiny", tiny_);
    const auto job = submit_path(find(tiny_.key).get(), tiny_.witness);
    EXPECT_EQ(millrace_wait(job.get(), MILLRACE_FOREVER), MILLRACE_OK);
    kill_cluster();
    up();
    const auto circuits = status().circuits;
    ASSERT_EQ(circuits.size(), 1U);
    EXPECT_EQ(circuits[0].name, "tiny");
}

TEST_F(Library, AHandleNeverProvesWithAnotherKeyOfTheSameName) {
    connect();
    add("main", tiny_);
    const auto circuit = make<millrace_circuit>(millrace_open_circuit, handle_.get(), "main");
    const fs::path other_key = scratch_ / "other.zkey";
    ASSERT_TRUE(succeeded(run({"setup", "--insecure", tiny_.r1cs, other_key})));
    ASSERT_TRUE(succeeded(run({"circuit", "remove", "main"})));
    add("main", {other_key});
    const millrace_input witness = path_input(tiny_.witness);
    millrace_job* refused = nullptr;
    EXPECT_EQ(millrace_submit(circuit.get(), &witness, 1, nullptr, &refused), MILLRACE_FAILED);
    EXPECT_EQ(millrace_produce(circuit.get(), 1, nullptr, &refused), MILLRACE_FAILED);
}

TEST_F(Library, NeitherAForkedChildNorAnUnclaimedRequestKeepsALease) {
    connect();
    const auto circuit = find(sparse_);
    const auto job = sparse_.produce(circuit.get());
    auto lease = sparse_.lease(job.get());
    const pid_t child = ::fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
        for (;;) ::pause();
    }
    lease.reset();
    EXPECT_TRUE(leases_end());
    ::kill(child, SIGKILL);
    ::waitpid(child, nullptr, 0);

    const auto abandoned = sparse_.produce(circuit.get());
    const pid_t coordinator = status().coordinator_pid;
    ::kill(coordinator, SIGSTOP);
    millrace_lease* asked = nullptr;
    EXPECT_EQ(millrace_lease_partition(abandoned.get(), 0, sparse_.rows, nullptr, 20, &asked), MILLRACE_TIMEOUT);
    ::kill(coordinator, SIGCONT);
    ASSERT_TRUE(eventually([&] { return status().load.leased_segments > 0; }));
    EXPECT_EQ(millrace_cancel(abandoned.get()), MILLRACE_OK);
    EXPECT_EQ(millrace_wait(abandoned.get(), MILLRACE_FOREVER), MILLRACE_CANCELLED);
    EXPECT_TRUE(leases_end());
}

TEST_F(Library, AnInstalledCopyServesPlainCThroughPkgConfigAndCMake) {
    const Words arguments{BUILD_DIR, scratch_ / "installed", tiny_.key, tiny_.witness, tiny_.vkey};
    environment_.push_back("MILLRACE_DIR=" + cluster_.string());
    if (const std::string sanitizers = SANITIZERS; !sanitizers.empty())
        environment_.push_back("CFLAGS=-fsanitize=" + sanitizers);
    EXPECT_TRUE(succeeded(Process(CONSUMER_DIR "/install-and-use", arguments, environment_).finish()));
}

TEST_F(Library, CommitmentsAreCheckedUnlessNoCheckIsSet) {
    connect();
    const auto setup = find(small_ptau("bn254"));
    const std::string scalars = random_scalars(4, 1);
    const millrace_polynomial polynomial{scalars.data(), 4};
    const auto is_checked = [&](const millrace_polynomial_options* options) {
        const auto job = make<millrace_job>(millrace_submit_polynomials, setup.get(), &polynomial, 1, options);
        EXPECT_TRUE(succeeded(run({"result", millrace_job_id(job.get()), "--timings", scratch_ / "timings"})));
        return read_file(scratch_ / "timings").find("combine") != std::string::npos;
    };
    EXPECT_TRUE(is_checked(nullptr));
    millrace_polynomial_options options{.size = sizeof(options), .no_check = 1};
    EXPECT_FALSE(is_checked(&options));
    options.check = 1;
    millrace_job* refused = nullptr;
    EXPECT_EQ(millrace_submit_polynomials(setup.get(), &polynomial, 1, &options, &refused), MILLRACE_INVALID);
    // A program that was built before there was a `no_check`.
    options.size = offsetof(millrace_polynomial_options, no_check);
    EXPECT_TRUE(is_checked(&options));
}

TEST_F(Library, CommitmentsEqualTheCommandsForSmallLargeAndStoredJobsFromManyThreads) {
    const std::string scalars = random_scalars(20, 1);
    write_file(scratch_ / "scalars", scalars);
    const std::string lines = run({"commit", small_ptau("bls12_381"), scratch_ / "scalars", "--length", "4"}).out;
    connect();
    const auto setup = find(small_ptau("bls12_381"));
    const millrace_circuit_info info = handles::describe(setup.get());
    EXPECT_EQ(info.key_format, MILLRACE_KEY_PTAU);
    EXPECT_EQ(info.points, 63U);
    ASSERT_EQ(info.commitment_bytes, 48U);

    std::vector<millrace_polynomial> polynomials(9000);
    for (std::size_t index = 0; index < polynomials.size(); ++index)
        polynomials[index] = {&scalars[index % 5 * 128], 4};
    const millrace_polynomial_options stored{.size = sizeof(stored), .check = 1, .idempotency_key = "one"};
    const auto job = make<millrace_job>(millrace_submit_polynomials, setup.get(), polynomials.data(), 5, &stored);
    EXPECT_EQ(handles::result(job.get(), MILLRACE_RESULT_COMMITMENT_LINES), lines);
    const std::string five(handles::result(job.get(), MILLRACE_RESULT_COMMITMENTS));
    EXPECT_EQ(as_hex(five.substr(0, 48)), lines.substr(0, 98));
    EXPECT_STREQ(
        millrace_job_id(
            make<millrace_job>(millrace_submit_polynomials, setup.get(), polynomials.data(), 5, &stored).get()),
        millrace_job_id(job.get()));

    const auto commit = [&](std::size_t first, std::size_t count) {
        std::string joined(48 * count, '\0');
        check(millrace_commit_polynomials(setup.get(), &polynomials[first], count, nullptr, MILLRACE_FOREVER,
                                          joined.data(), joined.size()));
        return joined;
    };
    std::array<std::future<std::string>, 10> small;
    for (std::size_t index = 0; index < small.size(); ++index)
        small[index] = std::async(std::launch::async, commit, index, 1);
    EXPECT_TRUE(commit(0, polynomials.size()) == repeated(five, polynomials.size() / 5));
    for (std::size_t index = 0; index < small.size(); ++index)
        EXPECT_EQ(small[index].get(), five.substr(index % 5 * 48, 48));
}

TEST_F(Library, EachFailureToCommitHasItsStatusAndCauseAndWritesNothing) {
    connect();
    const auto setup = find(small_ptau("bn254")), key = find(tiny_.key);
    const std::string scalars = random_scalars(2, 2) + std::string(32, '\xff');
    std::string room(128, '-');
    const auto commit = [&](millrace_circuit* circuit, std::vector<millrace_polynomial> given,
                            std::int64_t timeout_ms = MILLRACE_FOREVER) {
        return millrace_commit_polynomials(circuit, given.data(), given.size(), nullptr, timeout_ms, room.data(),
                                           room.size());
    };
    const millrace_polynomial good{scalars.data(), 2};
    EXPECT_TRUE(gives(commit(setup.get(), {good, {scalars.data(), 3}}), MILLRACE_INVALID, "polynomial 1: scalar 2"));
    EXPECT_TRUE(gives(commit(setup.get(), {{scalars.data(), SIZE_MAX / 32 + 2}}), MILLRACE_INVALID, "polynomial 0"));
    EXPECT_TRUE(gives(commit(setup.get(), {{nullptr, 1}}), MILLRACE_INVALID, "`scalars` is null"));
    EXPECT_TRUE(gives(commit(setup.get(), {}), MILLRACE_INVALID, "polynomials, not 0"));
    EXPECT_TRUE(gives(commit(setup.get(), {good, good, good}), MILLRACE_INVALID, "192 bytes"));
    EXPECT_TRUE(gives(commit(key.get(), {good}), MILLRACE_INVALID, "has a proving key"));

    millrace_job* none = nullptr;
    const millrace_input witness = path_input(tiny_.witness);
    EXPECT_TRUE(gives(millrace_submit(setup.get(), &witness, 1, nullptr, &none), MILLRACE_INVALID, "is a KZG setup"));
    EXPECT_TRUE(gives(millrace_produce(setup.get(), 1, nullptr, &none), MILLRACE_INVALID, "is a KZG setup"));
    const auto proof = submit_path(key.get(), tiny_.witness);
    const auto commitment = make<millrace_job>(millrace_submit_polynomials, setup.get(), &good, 1, nullptr);
    for (millrace_job* job : {proof.get(), commitment.get()}) check(millrace_wait(job, MILLRACE_FOREVER));
    const char* bytes = nullptr;
    EXPECT_TRUE(gives(millrace_result(proof.get(), MILLRACE_RESULT_COMMITMENTS, &bytes, nullptr), MILLRACE_INVALID,
                      "gave proofs"));
    EXPECT_TRUE(gives(millrace_result(commitment.get(), MILLRACE_RESULT_RAW, &bytes, nullptr), MILLRACE_INVALID,
                      "gave commitments"));

    // A call whose time runs out before it has the job's id cannot give the job up.
    ASSERT_TRUE(succeeded(run({"drain", "--worker", std::to_string(pids(protocol::Role::gpu).at(0))})));
    EXPECT_TRUE(eventually([&] {
        EXPECT_TRUE(gives(commit(setup.get(), {good}, 100), MILLRACE_TIMEOUT, "the commitments"));
        return status().load.failed_jobs > 0;
    }));
    kill_cluster();
    EXPECT_TRUE(gives(commit(setup.get(), {good}), MILLRACE_RETRY, "no cluster is running"));
    EXPECT_EQ(room, std::string(128, '-'));
}

TEST_F(Library, OpensPolynomialsAsTheCommandDoes) {
    connect();
    const auto setup = find(small_ptau("bls12_381"));
    const std::string scalars = random_scalars(50, 1), point = random_scalars(1, 2);
    const millrace_polynomial polynomial{scalars.data(), 50};
    const millrace_polynomial_options options{.size = sizeof(options), .open_at = point.data()};
    std::string record(48 + 32 + 48, '\0');
    const auto open = [&](std::size_t room) {
        return millrace_commit_polynomials(setup.get(), &polynomial, 1, &options, MILLRACE_FOREVER, record.data(),
                                           room);
    };
    EXPECT_TRUE(gives(open(48), MILLRACE_INVALID, "128 bytes"));
    ASSERT_EQ(open(record.size()), MILLRACE_OK);
    write_file(scratch_ / "scalars", scalars);
    EXPECT_EQ(run({"open", small_ptau("bls12_381"), scratch_ / "scalars", "--at", as_hex(point)}).out,
              fmt::format(R"({{"commitment": "{}", "value": "{}", "proof": "{}"}})"
                          "\n",
                          as_hex(record.substr(0, 48)), as_hex(record.substr(48, 32)), as_hex(record.substr(80))));
}

}  // namespace
}  // namespace millrace::testing
