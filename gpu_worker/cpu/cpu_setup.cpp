#include "gpu_worker/cpu/cpu_setup.hpp"

#include "gpu_worker/backend/phase_clock.hpp"
#include "gpu_worker/cpu/batch_msm.hpp"
#include "gpu_worker/cpu/batch_scalars.hpp"
#include "gpu_worker/cpu/setup_tables.hpp"

namespace millrace {
namespace {

/// A batch can keep about one core busy for each this many scalars.
constexpr std::uint64_t scalars_per_core = 256;

template <class Curve>
class CpuSetup final : public ResidentSetup<Curve> {
public:
    CpuSetup(const KzgSetup<Curve>& setup, Admission& admission, TableStore& own_tables, TableStore& lent_tables)
        : admission_(admission),
          points_(memory_.take(setup.points.size())),
          slice_points_(setup.slice_points),
          tables_(points_, slice_points_ > 0 ? slice_tables_ : own_tables, lent_tables, slice_points_) {
        slice_tables_.set_limit(own_table_bytes);
        constexpr std::size_t chunk_points = 1 << 14;
        parallel_ranges(points_.size(), chunk_points, [&](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i) points_[i] = setup.points[i];
            setup.done_with(setup.points.subspan(begin, end - begin).bytes());
        });
    }

    BatchSums<Curve> commit(const BatchView& batch, const std::function<void()>& on_input_read) override {
        for (const std::uint32_t length : batch.lengths)
            MILLRACE_CHECK(length <= (slice_points_ > 0 ? slice_points_ : points_.size()));
        PhaseClock clock;
        const std::uint64_t count = batch.size().scalars;
        const Admission::Turn turn(admission_, count / scalars_per_core);
        clock.end("wait");
        const ScalarTable scalars{turn.workspace().scalars.take(count), turn.workspace().bit_lengths.take(count)};
        std::vector<PolynomialShape> polynomials = recode_batch(batch, Curve::Fr::modulus(), scalars);
        for (std::size_t index = 0; index < polynomials.size(); ++index)
            polynomials[index].first_point = index * slice_points_ % points_.size();
        on_input_read();
        clock.end("recode", Activity::Kind::upload);
        const PrefixTables<Fp> tables = tables_.prepare_for(polynomials);
        clock.end("tables", Activity::Kind::kernel);
        std::vector<G1<Curve>> sums = BatchMsm<Fp>(points_, tables, polynomials, scalars).compute(turn.cores());
        tables_.learn_from(polynomials);
        clock.end("msm", Activity::Kind::kernel);
        return {std::move(sums), clock.phases(), clock.activities().front().begin, clock.activities()};
    }

private:
    using Fp = typename Curve::Fp;

    Admission& admission_;
    HostBuffer<Affine<Fp>> memory_;
    std::span<Affine<Fp>> points_;
    std::uint32_t slice_points_;
    /// Slices gain so much from a table that they do not share the room for one. The coordinator budgets for that too.
    TableStore slice_tables_;
    SetupTables<Fp> tables_;
};

}  // namespace

template <class Curve>
std::unique_ptr<ResidentSetup<Curve>> load_cpu_setup(const KzgSetup<Curve>& setup, Admission& admission,
                                                     TableStore& own_tables, TableStore& lent_tables) {
    return std::make_unique<CpuSetup<Curve>>(setup, admission, own_tables, lent_tables);
}

template std::unique_ptr<ResidentSetup<Bn254>> load_cpu_setup(const KzgSetup<Bn254>&, Admission&, TableStore&,
                                                              TableStore&);
template std::unique_ptr<ResidentSetup<Bls12381>> load_cpu_setup(const KzgSetup<Bls12381>&, Admission&, TableStore&,
                                                                 TableStore&);

}  // namespace millrace
