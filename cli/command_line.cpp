#include "cli/command_line.hpp"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/admin_commands.hpp"
#include "cli/bench_command.hpp"
#include "cli/check_command.hpp"
#include "cli/circuit_commands.hpp"
#include "cli/commit_command.hpp"
#include "cli/config_commands.hpp"
#include "cli/doctor_command.hpp"
#include "cli/export_command.hpp"
#include "cli/filecoin_commands.hpp"
#include "cli/job_commands.hpp"
#include "cli/optimise_command.hpp"
#include "cli/prove_command.hpp"
#include "cli/serve_command.hpp"
#include "cli/setup_command.hpp"
#include "cli/timeline_command.hpp"
#include "cli/tune_command.hpp"
#include "cli/up_command.hpp"
#include "cli/verify_command.hpp"
#include "cli/witness_command.hpp"
#include "common/base/printable.hpp"

namespace millrace::cli {
namespace {

void add_file(CLI::App& command, const std::string& name, std::string& path, const std::string& help) {
    command.add_option(name, path, help)->required()->type_name("FILE");
}

void add_choice(CLI::App& command, const std::string& name, std::string& value, const std::vector<std::string>& choices,
                const std::string& help) {
    command.add_option(name, value, help)
        ->type_name(fmt::format("{}", fmt::join(choices, "|")))
        ->transform(CLI::IsMember(choices, CLI::ignore_case).description(""));
}

void add_backend_flags(CLI::App& command, std::string& backend, unsigned& threads) {
    add_choice(command, "--backend", backend, {"auto", "cuda", "cpu"},
               "Where to prove (default: a GPU if there is one)");
    command.add_option("--threads", threads, "Threads in each process (default: one for each CPU)")
        ->type_name("N")
        ->check(CLI::Range(1U, max_threads).description(""));
}

void add_timings(CLI::App& command, std::string& path) {
    command.add_option("--timings", path, "Where to write each phase's time, as JSON")->type_name("FILE");
}

void add_length(CLI::App& command, PolynomialFlags& flags) {
    command.add_option("--length", flags.length, "Cut each file into polynomials of this many scalars")
        ->type_name("N")
        ->check(CLI::Range(std::uint64_t{1}, max_polynomial_scalars).description(""));
}

CLI::Option* add_point(CLI::App& command, PolynomialFlags& flags) {
    return command.add_option("--at", flags.at, "Open each polynomial here: a decimal number, or 0x and 64 hex digits")
        ->type_name("Z");
}

std::array<CLI::Option*, 2> add_blob_flags(CLI::App& command, PolynomialFlags& flags) {
    return {command.add_flag("--cells", flags.cells, "Also give each blob's cells"),
            command.add_flag("--blob-proof", flags.blob_proof, "Also give EIP-4844's proof of each blob")};
}

void add_polynomial_flags(CLI::App& command, PolynomialFlags& flags) {
    add_length(command, flags);
    const auto add_checking = [&](const char* name, Checking checking, const char* description) {
        return command.add_flag_callback(
            name, [&flags, checking] { flags.checking = checking; }, description);
    };
    auto* check = add_checking("--check", Checking::asked, "Verify the commitments, which is the default");
    add_checking("--no-check", Checking::waived, "Trust the device, and do not verify the commitments")
        ->excludes(check);
}

void add_symbols(CLI::App& command, std::optional<std::string>& path) {
    command.add_option("--sym", path, "circom's .sym, to name the signals in an error")->type_name("FILE");
}

void add_vkey(CLI::App& command, std::optional<std::string>& path) {
    command.add_option("--vkey", path, "The verifying key, which a proving key of gnark's needs")->type_name("FILE");
}

void add_r1cs(CLI::App& command, std::optional<std::string>& path) {
    command.add_option("--r1cs", path, "The circuit's .r1cs, to name the constraint that a bad witness fails")
        ->type_name("FILE");
}

void add_request(CLI::App& command, std::optional<std::string>& path) {
    command.add_option("--request", path, "A Filecoin request's other fields, as JSON. A PoRep needs none")
        ->type_name("FILE");
}

void add_priority(CLI::App& command, std::string& priority, const std::string& help) {
    add_choice(command, "--priority", priority, {protocol::priority_names.begin(), protocol::priority_names.end()},
               help);
}

/// Every command's arguments, and which command they chose.
class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", "millrace " MILLRACE_VERSION);
        add_config(app_);
        app_.require_subcommand(0, 1)->fallthrough();
        app_.footer("`up` and its clients find the cluster in the folder $MILLRACE_DIR.");
        define_prove();
        define_commit();
        define_filecoin();
        define_file_commands();
        define_export();
        define_bench();
        define_cluster_commands();
        define_job_commands();
        define_admin_commands();
        define_diagnostics();
    }

    int run(int argc, char** argv) {
        try {
            app_.parse(argc, argv);
        } catch (const CLI::Success& request) {
            return app_.exit(request);
        } catch (const CLI::ExtrasError&) {
            // CLI11's own message lists them backwards.
            const std::vector<std::string> extras = app_.remaining(true);
            const bool wants_solidity = std::count(extras.begin(), extras.end(), "solidityverifier") > 0;
            fail(Fault::input, "not expected: {}. {}See `{} --help`", printable(fmt::to_string(fmt::join(extras, " "))),
                 wants_solidity ? "Only snarkjs writes a Solidity verifier: `snarkjs zkey export solidityverifier`. "
                                : "",
                 chosen_name());
        } catch (const CLI::ParseError& error) {
            fail(Fault::input, "{}. See `{} --help`", printable(error.what()), chosen_name());
        }
        if (!chosen_) fail(Fault::input, "a command is required. See `{} --help`", chosen_name());
        return chosen_();
    }

private:
    CLI::App& define(CLI::App& parent, const std::string& name, const std::string& help,
                     const std::function<int()>& run) {
        return *parent.add_subcommand(name, help)->callback([this, run] { chosen_ = run; });
    }

    [[nodiscard]] std::string chosen_name() const {
        std::string name = app_.get_name();
        for (const CLI::App* command = &app_; !command->get_subcommands().empty();) {
            command = command->get_subcommands().front();
            name += " " + command->get_name();
        }
        return name;
    }

    void add_json(CLI::App& command) { command.add_flag("--json", json_, "Print JSON"); }

    void add_config(CLI::App& command) {
        command.add_option("--config", cluster_.config, "A YAML configuration (default: $MILLRACE_CONFIG)")
            ->type_name("FILE");
    }

    void add_cluster_flags(CLI::App& command) {
        add_backend_flags(command, cluster_.backend, cluster_.threads);
        add_choice(command, "--vectors", cluster_.vectors, {"packed", "plain"}, "How vectors travel (default: packed)");
        add_config(command);
    }

    /// With --circuit, fewer files may be given, so their roles are decided after parsing.
    void add_proving(CLI::App& command, std::initializer_list<std::pair<const char*, const char*>> files) {
        for (const auto& [name, description] : files)
            command
                .add_option_function<std::string>(
                    name, [this](const std::string& path) { files_.push_back(path); }, description)
                ->type_name("FILE");
        add_timings(command, prove_.outputs.timings);
        add_r1cs(command, prove_.r1cs);
        add_symbols(command, prove_.symbols);
        add_vkey(command, prove_.vkey);
        command
            .add_option("--circuit", prove_.circuit,
                        "Use this circuit of the running cluster. Its files may then be left out")
            ->type_name("NAME");
        add_cluster_flags(command);
    }

    [[nodiscard]] ProveOptions proving_options(bool from_input) const {
        ProveOptions options = prove_;
        const bool has_key = !options.circuit || files_.size() != 3;
        const std::size_t wanted = !has_key ? 3 : from_input ? 5 : 4;
        if (files_.size() != wanted) {
            fail(Fault::input, "the command needs the files {}, and got {}. See `{} --help`",
                 from_input ? "INPUT WASM KEY PROOF PUBLIC" : "KEY WITNESS PROOF PUBLIC", files_.size(), chosen_name());
        }
        if (std::count(files_.begin(), files_.end() - 2, "") > 0) fail(Fault::input, "an input file's name is empty");
        options.witness = files_[has_key && !from_input ? 1 : 0];
        if (has_key) options.key = files_[from_input ? 2 : 0];
        if (has_key && from_input) options.wasm = files_[1];
        options.outputs.proof = files_[wanted - 2];
        options.outputs.publics = files_[wanted - 1];
        return options;
    }

    void define_prove() {
        add_proving(
            define(app_, "prove", "Prove one witness", [this] { return run_prove(proving_options(false), cluster_); }),
            {{"KEY", "The proving key (.zkey; or with --r1cs, a .params or gnark's)"},
             {"WITNESS", "The witness (.wtns)"},
             {"PROOF", "Where to write the proof"},
             {"PUBLIC", "Where to write the public signals"}});
        add_proving(define(app_, "fullprove", "Compute a witness with circom's .wasm, and prove it",
                           [this] { return run_prove(proving_options(true), cluster_); }),
                    {{"INPUT", "The circuit's inputs (.json)"},
                     {"WASM", "The circuit (.wasm)"},
                     {"KEY", "The proving key (.zkey)"},
                     {"PROOF", "Where to write the proof"},
                     {"PUBLIC", "Where to write the public signals"}});

        CLI::App& witness = define(app_, "witness", "Compute a witness with circom's .wasm",
                                   [this] { return run_witness(witness_, cluster_); });
        add_file(witness, "WASM", witness_.wasm, "The circuit (.wasm)");
        add_file(witness, "INPUT", witness_.input, "The circuit's inputs (.json)");
        add_file(witness, "WITNESS", witness_.output, "Where to write the witness (.wtns)");
        add_symbols(witness, witness_.symbols);

        CLI::App& check =
            define(app_, "check", "Check a witness against its circuit", [this] { return run_check(check_); });
        add_file(check, "R1CS", check_.r1cs, "The circuit (.r1cs)");
        add_file(check, "WITNESS", check_.witness, "The witness (.wtns)");
        add_symbols(check, check_.symbols);
    }

    CLI::App& define_kzg(const char* name, const char* summary, bool is_for_blobs = false) {
        CLI::App& command = define(app_, name, summary, [this, is_for_blobs] {
            commit_.polynomials.blob = is_for_blobs;
            return run_commit(commit_, cluster_);
        });
        command
            .add_option("FILES", commit_.files,
                        "The setup (.ptau, or Ethereum's), then files of 32-byte big-endian scalars, raw or hex")
            ->required()
            ->type_name("FILE");
        add_timings(command, commit_.timings);
        add_backend_flags(command, cluster_.backend, cluster_.threads);
        add_config(command);
        command.add_option("--circuit", commit_.circuit, "Use this setup of the running cluster, instead of a file")
            ->type_name("NAME")
            ->excludes("--backend", "--threads");
        return command;
    }

    void define_commit() {
        add_polynomial_flags(define_kzg("commit", "Print KZG commitments to polynomials"), commit_.polynomials);

        CLI::App& open = define_kzg("open", "Print KZG proofs of polynomials' values at a point");
        add_length(open, commit_.polynomials);
        add_point(open, commit_.polynomials)->required();

        CLI::App& blob = define_kzg("blob", "Print the commitments and cell proofs of Ethereum's blobs", true);
        add_length(blob, commit_.polynomials);
        add_blob_flags(blob, commit_.polynomials);
    }

    void define_filecoin() {
        const auto add_payloads = [this](CLI::App& command) {
            command.add_option("PAYLOAD", filecoin_.payloads, "A PoRep's C1 output, or the vanilla proofs in bincode")
                ->required()
                ->type_name("FILE");
            add_request(command, filecoin_.request);
        };
        CLI::App& parent = *app_.add_subcommand("filecoin", "Prove or export one of Filecoin's proofs");
        CLI::App& prove = define(parent, "prove", "Prove a PoRep, SnapDeals, a WindowPoSt or a WinningPoSt",
                                 [this] { return run_filecoin_prove(filecoin_, cluster_); });
        add_file(prove, "KEY", filecoin_.key, "The proving key (.params)");
        add_file(prove, "PROOF", filecoin_.outputs.proof, "Where to write the proof");
        add_payloads(prove);
        prove.add_option("--public", filecoin_.outputs.publics, "Where to write the public inputs")->type_name("FILE");
        add_timings(prove, filecoin_.outputs.timings);
        add_backend_flags(prove, cluster_.backend, cluster_.threads);
        add_config(prove);

        CLI::App& exported = define(parent, "export", "Write a partition's witness and circuit in circom's formats",
                                    [this] { return run_filecoin_export(filecoin_); });
        add_payloads(exported);
        exported
            .add_option("--partition", filecoin_.partition, "Its number in the whole proof (default: the first here)")
            ->type_name("N");
        exported.add_option("--wtns", filecoin_.wtns, "Where to write the witness")->type_name("FILE");
        exported.add_option("--r1cs", filecoin_.r1cs, "Where to write the circuit")->type_name("FILE");
    }

    void define_export() {
        CLI::App& parent = *app_.add_subcommand("export", "Write a verification key or a verifier's arguments");
        CLI::App& vkey = define(parent, "vkey", "A key's verification key, as snarkjs's JSON",
                                [this] { return run_export_vkey(verify_.key, exported_); });
        add_file(vkey, "KEY", verify_.key, "The key (.zkey, .params or .vk)");
        vkey.add_option("VKEY", exported_, "Where to write it (default: standard output)")->type_name("FILE");

        CLI::App& calldata = define(parent, "calldata", "The arguments of snarkjs's Solidity verifier",
                                    [this] { return run_export_calldata(verify_.publics, verify_.proof); });
        add_file(calldata, "PUBLIC", verify_.publics, "The public signals");
        add_file(calldata, "PROOF", verify_.proof, "The proof");
    }

    void define_file_commands() {
        CLI::App& verify = define(app_, "verify", "Verify a proof", [this] { return run_verify(verify_); });
        add_file(verify, "VKEY", verify_.key, "snarkjs's verification key, bellperson's .vk, or the proving key");
        add_file(verify, "PUBLIC", verify_.publics, "The public signals");
        add_file(verify, "PROOF", verify_.proof, "The proof");

        CLI::App& setup =
            define(app_, "setup", "Make a key for tests and benchmarks", [this] { return run_setup(setup_); });
        setup
            .add_option("FILES", setup_.files,
                        "The circuit (.r1cs) and the key to write (.zkey or .params), or the .ptau to write")
            ->required()
            ->type_name("FILE");
        auto* ptau = setup.add_option("--ptau", setup_.ptau_power, "Instead, make a .ptau for 2^POWER rows or scalars")
                         ->type_name("POWER");
        setup.add_option("--curve", setup_.curve, "Its curve: bn254 or bls12-381")->capture_default_str()->needs(ptau);
        setup
            .add_option("--filecoin", setup_.filecoin,
                        "Instead of an .r1cs, one of Filecoin's circuits, such as wpost-2k")
            ->type_name("ID")
            ->excludes(ptau);
        setup.add_flag("--insecure", setup_.insecure, "Required: whoever makes such a key can forge proofs");
        setup.add_option("--vkey", setup_.vkey, "Where to write the verification key")
            ->type_name("FILE")
            ->excludes(ptau);
        setup.add_option("--seed", setup_.seed, "Make the same key every time")->type_name("N");
    }

    void define_bench() {
        CLI::App& bench = define(app_, "bench", "Time whole proofs", [this] { return run_bench(bench_); });
        bench.add_option("--circuit", bench_.circuit, "The generated circuit: bits or dense")->capture_default_str();
        bench.add_option("--size", bench_.size, "Its rows, such as 65536 or 2^16 (default: 2^16; 2^20 with --commit)");
        bench.add_option("--curve", bench_.curve, "Its curve: bn254 or bls12-381")->capture_default_str();
        bench.add_option("--seed", bench_.seed, "Its seed")->type_name("N")->capture_default_str();
        bench.add_option("--keep", bench_.keep, "Save generated files here, and reuse them")->type_name("DIR");
        bench.add_option("--key", bench_.key, "Your own key, instead of a generated circuit")->type_name("FILE");
        bench.add_option("--witness", bench_.witness, "Your own witness")->type_name("FILE");
        bench.add_option("--runs", bench_.runs, "Timed runs")->type_name("N")->capture_default_str();
        add_backend_flags(bench, bench_.backend, bench_.threads);
        bench.add_option("--peer", bench_.peer, "A prover to compare with, which takes rapidsnark's four arguments")
            ->type_name("PATH");
        bench.add_flag("--memory", bench_.memory, "Also measure the peak memory of all processes together");
        bench.add_flag("--resident", bench_.resident, "Also time `submit` to `result`, with the key resident");
        auto* commit = bench.add_flag("--commit", bench_.commit, "Instead, time KZG commitments to --size scalars");
        for (const char* flag : {"--circuit", "--key", "--witness", "--peer", "--memory", "--resident"})
            commit->excludes(flag);
        bench.add_flag("--no-check", bench_.no_check, "Time the commitments without their check")->needs(commit);
        auto* filecoin =
            bench.add_option("--filecoin", bench_.filecoin, "Instead, one of Filecoin's circuits, such as porep-32g")
                ->type_name("ID");
        for (const char* flag : {"--circuit", "--size", "--curve", "--witness", "--peer", "--memory", "--commit"})
            filecoin->excludes(flag);
        bench.add_flag("--synthesis", bench_.synthesis, "Time only the synthesis of one partition, which needs no key")
            ->needs(filecoin)
            ->excludes("--key", "--resident");
        bench.add_flag("--json", bench_.json, "Print JSON");
    }

    void define_cluster_commands() {
        add_cluster_flags(define(app_, "up", "Run a cluster in the foreground", [this] { return run_up(cluster_); }));

        CLI::App& serve = define(app_, "serve", "Run one process of a cluster, for a service manager",
                                 [this] { return run_serve(role_, instance_, cluster_); });
        serve.add_option("ROLE", role_, "Which program")
            ->required()
            ->type_name("coordinator|synth|gpu|gateway")
            ->check(CLI::IsMember(std::vector<std::string>{"coordinator", "synth", "gpu", "gateway"}).description(""));
        serve.add_option("INSTANCE", instance_, "Which worker of that role, from 0")->type_name("N");
        add_cluster_flags(serve);

        CLI::App& circuit = *app_.add_subcommand("circuit", "Manage the cluster's circuits");
        CLI::App& add = define(circuit, "add", "Load a key, and keep it", [this] { return run_circuit_add(circuit_); });
        add.add_option("NAME", circuit_.name, "What `submit` will call the circuit")->required();
        add_file(add, "KEY", circuit_.key, "The proving key (.zkey or .params), or a KZG setup");
        add_r1cs(add, circuit_.r1cs);
        auto* wasm = add.add_option("--wasm", circuit_.wasm, "circom's .wasm, so that jobs may give an input.json")
                         ->type_name("FILE");
        add.add_option("--witness-program", circuit_.witness_program,
                       "Instead, a program that takes INPUT.json OUT.wtns")
            ->type_name("FILE")
            ->excludes(wasm);
        add.add_option("--filecoin", circuit_.filecoin, "Filecoin's circuit that the .params is for, such as porep-32g")
            ->type_name("ID")
            ->excludes("--r1cs", "--wasm", "--witness-program");
        add_priority(add, circuit_.priority, "For its jobs that name none (default: normal, but higher for a PoSt)");
        add.add_option("--sample", circuit_.sample, "An input that must give a proof before the circuit takes jobs")
            ->type_name("FILE");
        add_vkey(add, circuit_.vkey);
        add.add_flag("--replace", circuit_.replace, "Switch a circuit of that name to this key once it has loaded");
        add_json(define(circuit, "list", "List the circuits", [this] { return run_circuit_list(json_); }));
        const auto by_name = [&](const char* name, const char* help, int (*run)(const std::string&)) {
            define(circuit, name, help, [this, run] { return run(circuit_.name); })
                .add_option("NAME", circuit_.name, "The circuit")
                ->required();
        };
        by_name("remove", "Drop a circuit once its jobs end", run_circuit_remove);
        by_name("preload", "Put a circuit's key on the workers, and wait for it", run_circuit_preload);
        by_name("evict", "Take a circuit's key off the workers until its next job", run_circuit_evict);
        CLI::App& optimise =
            define(circuit, "optimise", "Derive a faster key and build its tables now, and wait for them",
                   [this] { return run_circuit_optimise(circuit_.name, typical_witness_); });
        optimise.add_option("NAME", circuit_.name, "The circuit")->required();
        optimise
            .add_option("WITNESS", typical_witness_, "A typical input, as `submit` takes it, to time the keys with")
            ->type_name("FILE");
    }

    void define_job_commands() {
        CLI::App& submit =
            define(app_, "submit", "Queue a job, and print its id", [this] { return run_submit(submit_); });
        submit.add_option("NAME", submit_.circuit, "The circuit")->required();
        submit
            .add_option("WITNESS", submit_.files,
                        "One .wtns or input.json for each partition; for a setup, polynomials; for Filecoin, payloads")
            ->required()
            ->type_name("FILE");
        add_request(submit, submit_.request);
        add_polynomial_flags(submit, submit_.polynomials);
        CLI::Option* const blob = submit.add_flag("--blob", submit_.polynomials.blob, "Give each blob's cell proofs")
                                      ->excludes(add_point(submit, submit_.polynomials));
        for (CLI::Option* const option : add_blob_flags(submit, submit_.polynomials)) option->needs(blob);
        submit.add_option("--id", submit_.id, "Submitting the same content with the same key gives the same job")
            ->type_name("KEY");
        add_priority(submit, submit_.priority, "Higher priorities go first (default: the circuit's)");
        submit
            .add_option("--deadline", submit_.deadline,
                        "From now, such as 30m. Within a priority, the earliest goes first")
            ->type_name("TIME");

        CLI::App& result = define(app_, "result", "Wait for a job, and write its proof or print its commitments",
                                  [this] { return run_result(job_, result_); });
        result.add_option("JOB", job_, "The id that `submit` printed")->required();
        auto* proof = result.add_option("PROOF", result_.proof, "Where to write the proof")->type_name("FILE");
        proof->needs(
            result.add_option("PUBLIC", result_.publics, "Where to write the public signals")->type_name("FILE"));
        add_timings(result, result_.timings);

        define(app_, "cancel", "Fail a job, unless it has ended", [this] { return run_cancel(job_); })
            .add_option("JOB", job_, "The id that `submit` printed")
            ->required();

        CLI::App& jobs = define(app_, "jobs", "List jobs, the newest first", [this] { return run_jobs(jobs_, json_); });
        auto* only = jobs.add_option("JOB", jobs_.only, "Show just this job, finished or not");
        jobs.add_flag("--all", jobs_.all, "Also list those that have ended");
        jobs.add_option("--limit", jobs_.limit, "List at most this many (default: 100)")
            ->type_name("N")
            ->check(CLI::Range(1U, 1'000'000'000U).description(""));
        jobs.add_option("--before", jobs_.before, "List only older ones than this")->type_name("JOB")->excludes(only);
        add_json(jobs);
    }

    void define_admin_commands() {
        CLI::App& status =
            define(app_, "status", "Show the cluster's state", [this] { return run_status(status_, json_); });
        auto* watch = status.add_flag("--watch", status_.watch, "Show it again and again, until interrupted");
        status.add_option("--interval", status_.interval, "Between two reports (default: 1s)")
            ->type_name("TIME")
            ->needs(watch);
        add_json(status);

        CLI::App& drain = define(app_, "drain", "Refuse new jobs, or give one worker no more work",
                                 [this] { return run_drain(drain_); });
        drain.add_flag("--wait", drain_.wait, "Return only when the work in hand has ended");
        CLI::App& resume = define(app_, "resume", "Undo a drain", [this] { return run_resume(drain_.worker_pid); });
        for (CLI::App* command : {&drain, &resume}) {
            command->add_option("--worker", drain_.worker_pid, "One worker, instead of the cluster")->type_name("PID");
        }

        CLI::App& config = *app_.add_subcommand("config", "Check or reload the configuration");
        CLI::App& check = define(config, "check", "Check a configuration, with no cluster",
                                 [this] { return run_config_check(cluster_.config, json_); });
        check.add_option("FILE", cluster_.config, "The YAML file (default: $MILLRACE_CONFIG)");
        add_json(check);
        add_json(define(config, "reload", "Have the cluster read its configuration again",
                        [this] { return run_config_reload(json_); }));
    }

    void define_diagnostics() {
        CLI::App& timeline =
            define(app_, "timeline", "Show where the devices' time went", [this] { return run_timeline(timeline_); });
        timeline
            .add_option("LOG", timeline_.log,
                        "A log with TIMELINE lines, or - for standard input (default: ask the cluster)")
            ->type_name("FILE");
        timeline.add_flag("--json", timeline_.json, "Print JSON");
        timeline.add_option("--html", timeline_.html, "Where to write a waterfall")->type_name("FILE");
        timeline.add_option("--perfetto", timeline_.perfetto, "Where to write a trace")->type_name("FILE");

        CLI::App& doctor =
            define(app_, "doctor", "Show where `up` would place its workers, and what to fix on this host",
                   [this] { return run_doctor(cluster_, json_); });
        add_json(doctor);
        add_cluster_flags(doctor);

        define(app_, "tune", "Find and store the kernels' sizes that suit this host's GPUs best", [this] {
            return run_tune(device_);
        }).add_option("--device", device_, "Tune only the GPU with this UUID");
    }

    CLI::App app_{"Millrace: a Groth16 proving cluster", "millrace"};
    std::function<int()> chosen_;

    ClusterFlags cluster_;
    std::string device_;
    ProveOptions prove_;
    CommitOptions commit_;
    FilecoinOptions filecoin_;
    VerifyOptions verify_;
    SetupOptions setup_;
    BenchOptions bench_;
    CircuitAddOptions circuit_;
    std::optional<std::string> typical_witness_;
    SubmitOptions submit_;
    JobsOptions jobs_;
    StatusOptions status_;
    DrainOptions drain_;
    TimelineOptions timeline_;
    WitnessOptions witness_;
    CheckOptions check_;
    std::vector<std::string> files_;
    std::string job_, exported_, role_;
    unsigned instance_ = 0;
    OutputPaths result_;
    bool json_ = false;
};

}  // namespace

int run_command_line(int argc, char** argv) { return CommandLine().run(argc, argv); }

}  // namespace millrace::cli
