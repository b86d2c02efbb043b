#include "common/formats/snarkjs/zkey.hpp"

#include <bit>

#include "common/formats/primes.hpp"
#include "common/formats/snarkjs/container.hpp"

namespace millrace {
namespace {

static_assert(sizeof(ZkeyEntry) == 44);

/// A Groth16 .zkey whose curve is known. Every length is checked as its section is taken.
class Zkey {
public:
    explicit Zkey(const MappedFile& file)
        : file_(file), container_(file, FileKind::zkey, 2), header_rest_(groth16_header()) {
        base_prime_ = header_rest_.read_prime();
        header_.curve = curve_of_scalar_prime(header_rest_.read_prime(), file);
        header_.wires = header_rest_.read<std::uint32_t>();
        header_.publics = header_rest_.read<std::uint32_t>();
        header_.domain_size = header_rest_.read<std::uint32_t>();
        header_.a_points = header_.b_points = header_.wires;
        header_.file_bytes = file.bytes().size();
        if (header_.publics >= header_.wires) {
            fail(Fault::input, "{} is damaged: it has {} public signals but only {} wires", file.name(),
                 header_.publics, header_.wires);
        }
        if (!std::has_single_bit(header_.domain_size)) {
            fail(Fault::input, "{} is damaged: its domain's size, {}, is not a power of two", file.name(),
                 header_.domain_size);
        }
    }

    [[nodiscard]] const KeyHeader& header() const { return header_; }

    [[nodiscard]] UnalignedSpan<ZkeyEntry> entries() const {
        SectionReader reader = section(ZkeySection::matrices, "coefficient");
        const auto count = reader.read<std::uint32_t>();
        // Even a circuit with no constraints has the row of its constant wire.
        if (count == 0) fail(Fault::input, "{} is damaged: its coefficient section is empty", file_.name());
        return reader.read_rest<ZkeyEntry>(count);
    }

    /// Leaves the domain and IC out, which take time in proportion to their size.
    template <class Curve>
    [[nodiscard]] ProvingKey<Curve> points() const {
        const auto prime = Curve::Fp::modulus();
        if (header_.curve != Curve::id || base_prime_.size() != sizeof(prime) ||
            std::memcmp(base_prime_.data(), &prime, sizeof(prime)) != 0) {
            fail(Fault::input, "{} is damaged: its primes are not those of {}", file_.name(), curve_name(Curve::id));
        }
        if (header_.domain_size > std::uint64_t{1} << Curve::two_adicity) {
            fail(Fault::input, "{} has a domain of {} rows, but {} allows 2^{}", file_.name(), header_.domain_size,
                 curve_name(Curve::id), Curve::two_adicity);
        }
        using P1 = G1Affine<Curve>;
        using P2 = G2Affine<Curve>;
        ProvingKey<Curve> key{.wires = header_.wires, .publics = header_.publics};
        SectionReader reader = header_rest_;
        key.verifying_key.alpha = reader.read<P1>();
        key.beta1 = reader.read<P1>();
        key.verifying_key.beta = reader.read<P2>();
        key.verifying_key.gamma = reader.read<P2>();
        key.delta1 = reader.read<P1>();
        key.verifying_key.delta = reader.read<P2>();
        reader.expect_end();
        key.a = section(ZkeySection::a, "A").read_rest<P1>(key.wires);
        key.b1 = section(ZkeySection::b1, "B1").read_rest<P1>(key.wires);
        key.b2 = section(ZkeySection::b2, "B2").read_rest<P2>(key.wires);
        key.l = section(ZkeySection::l, "L").read_rest<P1>(key.wires - key.publics - 1);
        key.h = section(ZkeySection::h, "H").read_rest<P1>(header_.domain_size);
        return key;
    }

    template <class Curve>
    [[nodiscard]] UnalignedSpan<G1Affine<Curve>> ic() const {
        return section(ZkeySection::ic, "IC").read_rest<G1Affine<Curve>>(header_.publics + 1);
    }

private:
    [[nodiscard]] SectionReader section(ZkeySection id, std::string_view name) const {
        return container_.section(static_cast<std::uint32_t>(id), name);
    }

    [[nodiscard]] SectionReader groth16_header() const {
        constexpr std::uint32_t groth16 = 1, plonk = 2, fflonk = 10;
        const auto protocol = section(ZkeySection::protocol, "protocol").read<std::uint32_t>();
        if (protocol == plonk || protocol == fflonk) {
            fail(Fault::input,
                 "{} is a key for {}, and only Groth16 is supported. Make one with `snarkjs groth16 setup`.",
                 file_.name(), protocol == plonk ? "PLONK" : "FFLONK");
        }
        if (protocol != groth16) {
            fail(Fault::input, "{} is a key for the unknown protocol {}, not for Groth16", file_.name(), protocol);
        }
        return section(ZkeySection::header, "header");
    }

    const MappedFile& file_;
    Container container_;
    SectionReader header_rest_;
    std::span<const std::byte> base_prime_;
    KeyHeader header_;
};

}  // namespace

KeyHeader read_zkey_header(const MappedFile& file) {
    const Zkey zkey(file);
    KeyHeader header = zkey.header();
    with_curve(header.curve, [&]<class Curve>(Curve) {
        const ProvingKey<Curve> key = zkey.points<Curve>();
        for (const auto& points : {key.a.bytes(), key.b1.bytes(), key.b2.bytes(), key.l.bytes(), key.h.bytes()}) {
            header.point_bytes += points.size();
        }
        static_cast<void>(zkey.ic<Curve>());
    });
    header.matrix_entries = zkey.entries().size();
    return header;
}

template <class Curve>
ProvingKey<Curve> read_proving_key(const MappedFile& file) {
    const Zkey zkey(file);
    ProvingKey<Curve> key = zkey.points<Curve>();
    key.domain = zkey_domain<Curve>(std::countr_zero(key.h.size()));
    const auto ic = zkey.ic<Curve>();
    key.verifying_key.ic.resize(ic.size());
    std::memcpy(key.verifying_key.ic.data(), ic.bytes().data(), ic.bytes().size());
    key.done_with = [&file](std::span<const std::byte> part) { file.drop_pages(part); };
    return key;
}

template ProvingKey<Bn254> read_proving_key(const MappedFile&);
template ProvingKey<Bls12381> read_proving_key(const MappedFile&);

UnalignedSpan<ZkeyEntry> read_key_entries(const MappedFile& file) { return Zkey(file).entries(); }

}  // namespace millrace
