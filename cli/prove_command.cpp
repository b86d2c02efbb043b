#include "cli/prove_command.hpp"

#include <algorithm>

#include "cli/command_io.hpp"
#include "cli/private_cluster.hpp"
#include "cli/resident_proof.hpp"
#include "cli/witness_command.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/formats/file_kind.hpp"
#include "common/formats/format_table.hpp"
#include "common/formats/key_header.hpp"
#include "common/matrices/violation.hpp"
#include "common/os/page.hpp"
#include "common/os/shared_memory.hpp"
#include "common/protocol/owner.hpp"
#include "common/segment/partition_shape.hpp"

namespace millrace::cli {
namespace {

using client::Input;

struct ProveFiles {
    std::optional<Input> key;
    /// An input.json, if there is a module.
    Input witness;
    std::optional<Input> r1cs, wasm, symbols, vkey;

    [[nodiscard]] Input wtns(const Config& config) const {
        if (!wasm) return witness;
        Input calculated{protocol::share(create_memory_file("millrace-witness")), "the witness for " + witness.name};
        calculate_witness(*wasm, witness, symbols, *calculated.file, config);
        return calculated;
    }
};

/// Does the failed step again with what the cluster that refused may not have had: the .sym, the .r1cs, or the
/// knowledge that a module made the witness. It throws if that says more.
void explain(const ProveFiles& files, const protocol::Refusal& refusal, bool is_by_name, const Config& config) {
    using protocol::Reason;
    if (files.symbols && refusal.fault() == Fault::input && refusal.reason() == Reason::other)
        static_cast<void>(files.wtns(config));
    if (refusal.fault() != Fault::job ||
        (refusal.reason() != Reason::other && refusal.reason() != Reason::unfit_source))
        return;
    protocol::Failure failure{Fault::job, refusal.what(), refusal.reason()};
    if (files.r1cs && (files.symbols || is_by_name)) {
        const MappedFile r1cs = files.r1cs->map(), witness = files.wtns(config).map();
        const auto symbols = files.symbols ? std::optional(files.symbols->map()) : std::nullopt;
        if (const auto violation = find_violation(r1cs, witness))
            failure = {Fault::job, violation->describe(r1cs, witness, symbols ? &*symbols : nullptr)};
    }
    const bool is_unexplained =
        files.wasm && failure.reason == Reason::other && failure.message.find("does not satisfy") != std::string::npos;
    (is_unexplained ? as_unfit_source(failure, files.wasm->name) : failure).raise();
}

/// A segment gets all of its pages when it is first written, and packed vectors may take a thirtieth of the worst
/// case. So the worst case is cut in 32, as far as that leaves segments of a useful size.
std::uint64_t segment_bytes_for(const KeyHeader& key, const Config& config) {
    const std::uint64_t worst =
        worst_case_bytes({key.wires, key.domain_size, config.packed_vectors ? VectorForm::packed : VectorForm::plain});
    return std::min(worst, std::clamp(worst / 32 / page_bytes * page_bytes, 512 * kibibyte, 64 * mebibyte));
}

}  // namespace

int run_prove(const ProveOptions& options, const ClusterFlags& flags) {
    const Config config = flags.resolve();
    const ProveFiles files{options.key.empty() ? std::nullopt : Input::open_if(options.key),
                           Input::open(options.witness),
                           Input::open_if(options.r1cs),
                           Input::open_if(options.wasm),
                           Input::open_if(options.symbols),
                           Input::open_if(options.vkey)};
    const std::optional<KeyHeader> header = files.key ? std::optional(read_key_header(files.key->map())) : std::nullopt;
    if (header && !format_of(header->format).holds_constraints && !options.r1cs) {
        fail(Fault::input, "{} is a {} key, which holds no constraints. Name the circuit's .r1cs with --r1cs, or {}",
             printable(options.key), header->format == KeyFormat::params ? "bellperson" : "gnark",
             header->format == KeyFormat::params ? "for one of Filecoin's keys use `millrace filecoin prove`"
                                                 : "prove from Go, with Millrace's package");
    }
    if (!header && (files.vkey || ((files.r1cs || files.symbols) && kind_of(files.witness.map()) != FileKind::wtns)))
        fail(Fault::input, "{} the circuit's files too, and not only its name",
             files.vkey ? "--vkey needs" : "with an input.json, --r1cs and --sym need");
    // A running cluster would use its own verifying key.
    if (const auto check = header ? format_of(header->format).check_vkey : nullptr; check != nullptr && files.vkey)
        check(files.key->map(), files.vkey->map());
    ProofOutputs outputs(options.outputs);
    for (const auto& file :
         {files.key, std::optional(files.witness), files.r1cs, files.wasm, files.symbols, files.vkey}) {
        if (file) outputs.check_distinct_from(*file->file);
    }
    outputs.check_distinct_from_config(flags.config);
    protocol::JobResult result;
    try {
        if (!header) {
            result = with_client([&](client::Client& client) {
                return client.await_job(client.submit(*options.circuit, {files.witness}, {}));
            });
        } else if (options.circuit) {
            const Input witness = files.wtns(config);
            auto resident = prove_with_resident_key(*files.key, witness, *options.circuit);
            result = resident ? std::move(*resident)
                              : prove_privately({.key = *files.key, .r1cs = files.r1cs, .vkey = files.vkey}, *header,
                                                {witness}, config);
        } else {
            result = prove_privately({.key = *files.key, .r1cs = files.r1cs, .source = files.wasm, .vkey = files.vkey},
                                     *header, {files.witness}, config);
        }
    } catch (const protocol::Refusal& refusal) {
        if (files.symbols || options.circuit) explain(files, refusal, options.circuit.has_value(), config);
        throw;
    }
    outputs.commit(result);
    return 0;
}

protocol::JobResult prove_privately(const client::CircuitInputs& circuit, const KeyHeader& header,
                                    const std::vector<client::Input>& inputs, const Config& config) {
    protocol::Launch launch = make_launch(protocol::Address::make_private(), config, segment_bytes_for(header, config));
    launch.curve = header.curve;
    ProgressMeter progress;
    PrivateCluster cluster(launch, progress);
    client::Client client = cluster.connect();
    client.add_circuit("circuit", circuit, client::Client::Until::accepted);
    return client.await_job(client.submit("circuit", inputs, {}));
}

}  // namespace millrace::cli
