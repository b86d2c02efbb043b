#include "gpu_worker/derivation/derived_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/units.hpp"
#include "common/os/checksum.hpp"
#include "common/os/truncation_guard.hpp"
#include "common/segment/layout.hpp"
#include "gpu_worker/derivation/derived_bases.hpp"
#include "gpu_worker/derivation/probe.hpp"

namespace millrace {
namespace {

/// The start of the file. The arrays follow in the order of their offsets.
struct DerivedHeader {
    /// "mrderiv1", as little-endian text.
    static constexpr std::uint64_t current_magic = 0x317669726564726d;
    /// The checksum covers everything after itself.
    static constexpr std::size_t unchecked_bytes = 16;

    std::uint64_t magic = current_magic, checksum = 0;
    std::uint64_t point_bytes = 0, wires = 0, domain_size = 0, l_points = 0, probe_bytes = 0;
    /// The ordinary key's proof of the probe.
    std::array<std::uint8_t, sizeof(Proof<Bls12381>)> proof{};

    [[nodiscard]] static std::uint64_t offsets_at() { return layout::round_up(sizeof(DerivedHeader), 64); }
    [[nodiscard]] std::uint64_t h_at() const { return layout::round_up(offsets_at() + 2 * domain_size, 64); }
    [[nodiscard]] std::uint64_t l_at() const { return h_at() + 2 * domain_size * point_bytes; }
    [[nodiscard]] std::uint64_t probe_at() const { return l_at() + l_points * point_bytes; }
    [[nodiscard]] std::uint64_t size_bytes() const { return probe_at() + probe_bytes; }
};

DerivedHeader header_of(const MappedFile& file) { return UnalignedSpan<DerivedHeader>(file.bytes().data(), 1)[0]; }

[[noreturn]] void refuse_derived_file(const char* cause) {
    throw BadDerivedKey(fmt::format("the derived key's file {}", cause), false);
}

Descriptor with_header(Descriptor file) {
    if (FileStamp::of(file).size_bytes < sizeof(DerivedHeader)) refuse_derived_file("is cut short");
    return file;
}

/// Gives the file that many zeros, and maps them.
std::shared_ptr<std::byte> map_draft(const Descriptor& file, std::uint64_t bytes) {
    // A cache must not take the room that jobs need.
    struct statvfs disk {};
    if (::fstatvfs(file.get(), &disk) == 0 && disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < 2 * bytes) {
        fail(Fault::system, "it takes {} on disk, which is over half of the {} free", format_bytes(bytes),
             format_bytes(disk.f_bavail * disk.f_frsize));
    }
    errno = ::posix_fallocate(file.get(), 0, static_cast<off_t>(bytes));
    if (errno != 0) fail_with_errno(Fault::system, "make room for", "a derived key");
    void* const address = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (address == MAP_FAILED) fail_with_errno(Fault::system, "map", "a derived key");
    return {static_cast<std::byte*>(address), [bytes](std::byte* start) { ::munmap(start, bytes); }};
}

template <class Curve>
void write_derived(const Descriptor& file, const ProvingKey<Curve>& key, const Matrices* matrices,
                   const ProveProbe& prove_ordinarily, Backend& backend, DerivationControl& control) {
    using Point = G1Affine<Curve>;
    const std::uint64_t size = key.domain.size();
    DerivedHeader header{.point_bytes = sizeof(Point),
                         .wires = key.wires,
                         .domain_size = size,
                         .l_points = matrices != nullptr ? key.wires : 0};
    const std::uint64_t probe_room = max_probe_bytes(key.wires, size, matrices);
    const std::uint64_t scratch_bytes = matrices != nullptr ? folding_bytes(matrices->key(), sizeof(Point)) : 0;
    const std::uint64_t draft_bytes = header.probe_at() + probe_room + scratch_bytes;
    const std::shared_ptr<std::byte> draft = map_draft(file, draft_bytes);
    std::byte* const start = draft.get();
    // A file system that copies on write can run out of room after all.
    const TruncationGuard guard({start, draft_bytes}, true);

    const std::span probe =
        write_probe<typename Curve::Fr>({start + header.probe_at(), probe_room}, key.wires, size, matrices);
    header.probe_bytes = probe.size();
    const ProofBytes proof = prove_ordinarily(probe);
    std::copy(proof.bytes.begin(), proof.bytes.end(), header.proof.begin());

    const DerivedParts<Curve> parts{{reinterpret_cast<std::int8_t*>(start + header.offsets_at()), 2 * size},
                                    {reinterpret_cast<Point*>(start + header.h_at()), 2 * size},
                                    {reinterpret_cast<Point*>(start + header.l_at()), header.l_points}};
    derive_bases(key, matrices, parts, {start + header.probe_at() + probe_room, scratch_bytes}, backend, control);

    std::memcpy(start, &header, sizeof(header));
    header.checksum = checksum_of(std::span(start, header.size_bytes()).subspan(header.unchecked_bytes));
    std::memcpy(start, &header, sizeof(header));
    if (guard.tripped()) fail(Fault::system, "its file could not be written. The disk may be full");
    if (::ftruncate(file.get(), static_cast<off_t>(header.size_bytes())) != 0 || ::fdatasync(file.get()) != 0)
        fail_with_errno(Fault::system, "write", "a derived key");
}

template <class Curve>
ProvingKey<Curve> with_derived_parts(ProvingKey<Curve> key, const MappedFile& file) {
    const DerivedHeader header = header_of(file);
    const std::uint64_t size = key.domain.size();
    if (header.point_bytes != sizeof(G1Affine<Curve>) || header.wires != key.wires || header.domain_size != size ||
        (header.l_points != 0 && header.l_points != key.wires) || header.probe_bytes > file.bytes().size() ||
        header.size_bytes() != file.bytes().size())
        refuse_derived_file("is for another key");
    const std::byte* const start = file.bytes().data();
    key.basis = QuotientBasis::derivatives;
    key.row_offsets = {reinterpret_cast<const std::int8_t*>(start + header.offsets_at()), 2 * size};
    key.h = {start + header.h_at(), 2 * size};
    if (header.l_points != 0) key.l = {start + header.l_at(), header.l_points};
    key.done_with = [&file, in_key = key.done_with](std::span<const std::byte> part) {
        file.drop_pages(part);
        in_key(part);
    };
    return key;
}

}  // namespace

void write_derived_key(const Descriptor& file, const AnyProvingKey& key, const Matrices* matrices,
                       const ProveProbe& prove_ordinarily, Backend& backend, DerivationControl& control) {
    std::visit([&](const auto& points) { write_derived(file, points, matrices, prove_ordinarily, backend, control); },
               key);
}

DerivedFile::DerivedFile(Descriptor file) : file_(with_header(std::move(file)), "the derived key's file") {
    const DerivedHeader header = header_of(file_);
    if (header.magic != DerivedHeader::current_magic) refuse_derived_file("has another release's format");
    if (header.checksum != checksum_of(file_.bytes().subspan(DerivedHeader::unchecked_bytes)))
        refuse_derived_file("is damaged");
    file_.drop_pages(file_.bytes());
}

AnyProvingKey DerivedFile::applied_to(const AnyProvingKey& key) const {
    return std::visit([&](const auto& points) -> AnyProvingKey { return with_derived_parts(points, file_); }, key);
}

void DerivedFile::check(LoadedKey& loaded) const {
    const DerivedHeader header = header_of(file_);
    const ProofBytes proof = prove_probe(loaded, file_.bytes().last(header.probe_bytes));
    if (file_.changed()) refuse_derived_file("has changed");
    if (!std::equal(proof.bytes.begin(), proof.bytes.end(), header.proof.begin()))
        throw BadDerivedKey("the derived key does not give the ordinary key's proof", true);
}

}  // namespace millrace
