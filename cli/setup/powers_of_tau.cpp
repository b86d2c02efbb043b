#include "cli/setup/powers_of_tau.hpp"

#include <random>

#include "cli/setup/fixed_base.hpp"
#include "common/algebra/curves.hpp"
#include "common/base/progress_line.hpp"
#include "common/formats/kzg/ptau.hpp"
#include "common/formats/snarkjs/container.hpp"
#include "common/os/random_bytes.hpp"

namespace millrace {
namespace {

template <class Curve>
class PtauWriter {
public:
    using Fr = typename Curve::Fr;

    PtauWriter(const PtauSpec& spec, OutputFile& file)
        : spec_(spec),
          seeded_(spec.seed.value_or(0)),
          tau_(draw_secret()),
          writer_(file, "ptau", ptau_version,
                  static_cast<std::uint32_t>(spec.for_commitments_only ? PtauSection::tau_g2
                                                                       : PtauSection::contributions)) {}

    void write() {
        begin_section(PtauSection::header, 3 * sizeof(std::uint32_t) + sizeof(typename Curve::Fp));
        writer_.write_prime(Curve::Fp::modulus());
        // The file's power, and that of the ceremony that it was cut from.
        writer_.write(std::array<std::uint32_t, 2>{spec_.power, spec_.power});

        const std::uint64_t count = std::uint64_t{1} << spec_.power;
        const FixedBase g1(Curve::g1, (spec_.for_commitments_only ? 2 : 4) * count);
        write_powers(PtauSection::tau_g1, g1, Fr::one(), ptau_points(spec_.power));
        if (spec_.for_commitments_only) {
            write_powers(PtauSection::tau_g2, FixedBase(Curve::g2, 2), Fr::one(), 2);
        } else {
            const FixedBase g2(Curve::g2, count);
            const Fr alpha = draw_secret(), beta = draw_secret();
            write_powers(PtauSection::tau_g2, g2, Fr::one(), count);
            write_powers(PtauSection::alpha_tau_g1, g1, alpha, count);
            write_powers(PtauSection::beta_tau_g1, g1, beta, count);
            write_powers(PtauSection::beta_g2, g2, beta, 1);
            begin_section(PtauSection::contributions, sizeof(std::uint32_t));
            writer_.write(std::uint32_t{0});
        }
        writer_.finish();
    }

private:
    Fr draw_secret() {
        Fr value;
        do {
            for (Limb& limb : value.montgomery.limb) limb = spec_.seed ? seeded_() : random_value<Limb>();
        } while (!value.is_reduced() || value.is_zero());
        return value;
    }

    /// Point i is `factor` tau^i times the base.
    template <class F>
    void write_powers(PtauSection section, const FixedBase<F>& base, Fr factor, std::uint64_t count) {
        constexpr std::uint64_t points_at_once = 1 << 17;
        begin_section(section, count * sizeof(Affine<F>));
        for (std::uint64_t first = 0; first < count; first += points_at_once) {
            progress_.show(fmt::format("setup: section {}, {}% of {} points", static_cast<unsigned>(section),
                                       100 * first / count, count));
            std::vector<Scalar> scalars(std::min(points_at_once, count - first));
            for (Scalar& scalar : scalars) scalar = std::exchange(factor, factor * tau_).to_int();
            const std::vector<Affine<F>> points = base.multiples(scalars);
            writer_.write_bytes(std::as_bytes(std::span(points)));
        }
    }

    void begin_section(PtauSection section, std::uint64_t size_bytes) {
        writer_.begin_section(static_cast<std::uint32_t>(section), size_bytes);
    }

    PtauSpec spec_;
    std::mt19937_64 seeded_;
    Fr tau_;
    ProgressLine progress_;
    ContainerWriter writer_;
};

}  // namespace

void write_insecure_ptau(const PtauSpec& spec, OutputFile& file) {
    MILLRACE_CHECK(spec.power >= 1 && spec.power <= PtauSpec::max_power);
    with_curve(spec.curve, [&]<class Curve>(Curve) { PtauWriter<Curve>(spec, file).write(); });
}

}  // namespace millrace
