#include "gpu_worker/key_loading.hpp"

#include "common/formats/format_table.hpp"

namespace millrace::gpu_worker {
namespace {

template <class Curve>
std::unique_ptr<Prover> load_points(Backend& backend, ProvingKey<Curve> points, const MappedFile& file,
                                    const SharedCopySource& copies) {
    points.shared_copy = [&](std::uint32_t part, int node, std::uint64_t size_bytes, const FillCopy& fill) {
        return copies(part, node, size_bytes, [&](std::span<std::byte> bytes) {
            fill(bytes);
            // Others will take the copy without reading the file.
            file.check_unchanged();
        });
    };
    auto prover = make_prover(backend, points);
    file.check_unchanged();
    return prover;
}

std::unique_ptr<Prover> load_any(Backend& backend, const AnyProvingKey& key, const MappedFile& file,
                                 const SharedCopySource& copies) {
    return std::visit([&](const auto& points) { return load_points(backend, points, file, copies); }, key);
}

}  // namespace

AnyProvingKey read_any_key(const MappedFile& key, const MappedFile* densities) {
    const Format& format = detect_format(key);
    if (format.load == nullptr || format.needs_densities != (densities != nullptr) ||
        format.inspect(key).decoded_bytes > 0)
        fail(Fault::input, "{} is not a proving key that is ready to be loaded", key.name());
    return format.load(key, densities);
}

std::unique_ptr<Prover> load_prover(Backend& backend, const MappedFile& key, const SharedCopySource& copies) {
    return load_any(backend, read_any_key(key, nullptr), key, copies);
}

std::unique_ptr<Prover> load_prover(Backend& backend, const MappedFile& decoded, const MappedFile& densities,
                                    const SharedCopySource& copies) {
    return load_any(backend, read_any_key(decoded, &densities), decoded, copies);
}

std::unique_ptr<Prover> load_brief_prover(Backend& backend, MappedFile key, const MappedFile* densities,
                                          const SharedCopySource& copies) {
    const auto file = std::make_shared<const MappedFile>(std::move(key));
    AnyProvingKey points = read_any_key(*file, densities);
    std::visit([&](auto& each) { each.lasting_file = file; }, points);
    return load_any(backend, points, *file, copies);
}

std::unique_ptr<Prover> load_derived_prover(Backend& backend, const MappedFile& key, const MappedFile* densities,
                                            const DerivedFile& derived, const SharedCopySource& copies) {
    return load_any(backend, derived.applied_to(read_any_key(key, densities)), key, copies);
}

std::unique_ptr<Committer> load_committer(Backend& backend, MappedFile setup, std::uint64_t points) {
    const auto file = std::make_shared<const MappedFile>(std::move(setup));
    return with_curve(read_setup_header(*file).curve, [&]<class Curve>(Curve) {
        KzgSetup<Curve> bases = read_setup<Curve>(*file, points);
        // Points that changed after they were checked must fail a load or a check, and not count against the device.
        bases.done_with = [file, borrowed = !bases.decoded](std::span<const std::byte> bytes) {
            if (borrowed) file->check_unchanged();
            file->drop_pages(bytes);
        };
        auto committer = make_committer(backend, std::move(bases));
        file->check_unchanged();
        return committer;
    });
}

}  // namespace millrace::gpu_worker
