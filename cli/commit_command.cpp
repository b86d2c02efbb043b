#include "cli/commit_command.hpp"

#include <fcntl.h>

#include <algorithm>

#include "cli/command_io.hpp"
#include "cli/private_cluster.hpp"
#include "cli/proof_outputs.hpp"
#include "client/polynomials.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/formats/key_header.hpp"
#include "common/os/page.hpp"
#include "common/segment/batch.hpp"

namespace millrace::cli {
namespace {

using client::Client;
using client::PolynomialSet;

PolynomialSet read_polynomials(std::span<const std::string> paths, const KzgShape& setup, const std::string& setup_name,
                               const PolynomialFlags& flags, const CommitmentOutputs& outputs) {
    check_request(flags.request(), setup, printable(setup_name));
    PolynomialSet polynomials(setup, flags.length);
    for (const std::string& path : paths) {
        MappedFile file(path);
        outputs.check_distinct_from(file.descriptor());
        polynomials.add(std::move(file));
    }
    client::check_job(flags.request(), polynomials.all().size(), setup, setup_name);
    return polynomials;
}

/// A segment gets all of its pages when it is first written, so the largest batch just fills a whole number of them.
std::uint64_t segment_bytes_for_batches(std::span<const Polynomial> polynomials, KzgParts parts) {
    constexpr std::uint64_t most_pages = 64 * mebibyte / page_bytes;
    std::uint64_t pages = min_segment_bytes / page_bytes;
    // A header is counted for each page, which leaves room for one in each segment.
    for (const auto batch : client::job_batches(polynomials, parts))
        pages = std::max(pages, batch_segments(size_of(batch), page_bytes));
    const std::uint64_t segments = (pages + most_pages - 1) / most_pages;
    return (pages + segments - 1) / segments * page_bytes;
}

protocol::JobResult commit_privately(const CommitOptions& options, const ClusterFlags& flags,
                                     const CommitmentOutputs& outputs) {
    if (options.files.size() < 2) fail(Fault::input, "name a setup, and then at least one file of polynomials");
    const Config config = flags.resolve();
    const auto setup = client::Input::open(options.files.front());
    outputs.check_distinct_from(*setup.file);
    if (const Descriptor file(::open(config_path(flags.config).c_str(), O_PATH | O_CLOEXEC)); file)
        outputs.check_distinct_from(file);
    const KzgShape header = read_setup_header(MappedFile(setup.file->duplicate(), setup.name));
    const PolynomialSet polynomials =
        read_polynomials(std::span(options.files).subspan(1), header, setup.name, options.polynomials, outputs);
    std::uint64_t longest = 0;
    for (const Polynomial& polynomial : polynomials.all())
        longest = std::max(longest, polynomial.size() / sizeof(Scalar));

    protocol::Launch launch =
        make_launch(protocol::Address::make_private(), config,
                    segment_bytes_for_batches(polynomials.all(), options.polynomials.request().parts));
    launch.curve = header.curve;
    ProgressMeter progress;
    PrivateCluster cluster(launch, progress);
    Client client = cluster.connect();
    client.add_circuit("setup", {.key = setup, .longest_polynomial = longest}, Client::Until::accepted);
    protocol::JobResult result = client.commit("setup", polynomials.all(), options.polynomials.request());
    polynomials.check_unchanged();
    return result;
}

protocol::JobResult commit_on_cluster(const CommitOptions& options, const CommitmentOutputs& outputs) {
    return with_client([&](Client& client) {
        const protocol::CircuitStatus setup = client.describe_circuit(*options.circuit);
        const PolynomialSet polynomials =
            read_polynomials(options.files, client::setup_shape(setup), fmt::format("circuit '{}'", setup.name),
                             options.polynomials, outputs);
        protocol::JobResult result = client.commit(setup.name, polynomials.all(), options.polynomials.request(),
                                                   {.key_sha256 = setup.key_sha256});
        polynomials.check_unchanged();
        return result;
    });
}

}  // namespace

KzgRequest PolynomialFlags::request() const {
    KzgRequest request(checking);
    if (blob) request.parts = KzgParts::of_blob(cells, blob_proof);
    if (!at) return request;
    request.parts = {KzgParts::opening};
    request.point = parse_opening_point(*at, "--at");
    return request;
}

int run_commit(const CommitOptions& options, const ClusterFlags& flags) {
    CommitmentOutputs outputs(options.timings);
    outputs.commit(options.circuit ? commit_on_cluster(options, outputs) : commit_privately(options, flags, outputs));
    return 0;
}

}  // namespace millrace::cli
