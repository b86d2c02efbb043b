#include "gpu_worker/cpu/cpu_key.hpp"

#include <limits>
#include <optional>

#include "common/base/error.hpp"
#include "gpu_worker/backend/phase_clock.hpp"
#include "gpu_worker/cpu/ntt.hpp"
#include "gpu_worker/cpu/resident_bases.hpp"
#include "gpu_worker/cpu/unpacker.hpp"
#include "gpu_worker/cpu/witness_sum.hpp"

namespace millrace {
namespace {

/// A partition can keep about one core busy for each this many rows.
constexpr std::uint64_t rows_per_core = 2048;

/// One table holds all scalars: the witness, then the quotient's. L and H end in the same point of the proof, so
/// they are one MSM, which earns wider windows and one reduction.
template <class Curve>
struct CpuKey final : ResidentKey<Curve> {
    using Fp = typename Curve::Fp;

    CpuKey(const ProvingKey<Curve>& key, Admission& cores, TableStore& store)
        : admission(cores),
          basis(key.basis),
          wires(key.wires),
          extension(key.domain, lanes::active_ntt_kernels<Curve>()),
          a(store, {{key.a, wire_in(key.a_wires)}}, key.done_with),
          b1({{key.b1, wire_in(key.b_wires)}}, key.done_with),
          b2(store, {{key.b2, wire_in(key.b_wires)}}, key.done_with),
          c(store,
            {{key.l, from_wire(key.publics + 1)},
             {key.h,
              [this](std::size_t i) {
                  return static_cast<std::uint32_t>(
                      wires + (basis == QuotientBasis::coset_values ? extension.position_of(i) : i));
              }}},
            key.done_with) {}

    std::unique_ptr<Computation<Curve>> start(const PartitionView& partition, B1Sum b1_sum) override;

    static auto from_wire(std::uint64_t first) {
        return [first](std::size_t i) { return static_cast<std::uint32_t>(first + i); };
    }

    static std::function<std::uint32_t(std::size_t)> wire_in(const WireSet& set) {
        if (set.has_every_wire()) return from_wire(0);
        return [list = std::make_shared<const std::vector<std::uint32_t>>(set.list())](std::size_t i) {
            return (*list)[i];
        };
    }

    Admission& admission;
    QuotientBasis basis;
    std::uint64_t wires;
    CosetExtension<typename Curve::Fr> extension;
    ResidentBases<Fp> a;
    Bases<Fp> b1;
    ResidentBases<typename Curve::Fp2> b2;
    ResidentBases<Fp> c;
    Unpacker<typename Curve::Fr> unpacker;
};

/// Runs on the caller's thread and the pool. The vectors hold plain values throughout, in `Fr`s that take them
/// for Montgomery forms; so each product divides by R, and one last factor undoes that.
template <class Curve>
class CpuComputation final : public Computation<Curve> {
public:
    CpuComputation(CpuKey<Curve>& key, const PartitionView& partition, B1Sum b1_sum)
        : key_(key), partition_(partition), b1_sum_(b1_sum) {}

    void await_input() override {
        const std::size_t rows = key_.extension.size();
        Workspace& workspace = turn_.emplace(key_.admission, std::max(rows, key_.wires) / rows_per_core).workspace();
        clock_.end("wait");
        scalars_ = {workspace.scalars.take(key_.wires + rows), workspace.bit_lengths.take(key_.wires + rows)};
        const auto as_field = [&](HostBuffer<Scalar>& buffer) {
            return std::span(reinterpret_cast<Fr*>(buffer.take(rows).data()), rows);
        };
        vectors_ = {as_field(workspace.a), as_field(workspace.b), as_field(workspace.c)};
        parallel_ranges(std::max(rows, key_.wires), block_elements, [&](std::size_t first, std::size_t) {
            if (first < key_.wires) key_.unpacker.witness(partition_, first, scalars_);
            if (first >= rows) return;
            const auto part = [&](std::span<Fr> vector) {
                return vector.subspan(first, std::min<std::size_t>(block_elements, rows - first));
            };
            key_.unpacker.rows(partition_, first, part(vectors_[0]), part(vectors_[1]), part(vectors_[2]));
        });
        clock_.end("unpack", Activity::Kind::upload);
    }

    Sums<Curve> await_sums() override {
        if (key_.basis == QuotientBasis::coset_values) {
            evaluate_on_coset();
        } else {
            compute_coefficients();
        }
        clock_.end("ntt", Activity::Kind::kernel);
        Sums<Curve> sums = compute_sums();
        clock_.end("msm", Activity::Kind::kernel);
        key_.c.learn_from(scalars_);  // First, as it gains the most if there is no room for all.
        key_.b2.learn_from(scalars_);
        key_.a.learn_from(scalars_);
        turn_.reset();
        sums.phases = clock_.phases();
        sums.activities = clock_.activities();
        sums.started = sums.activities.front().begin;
        return sums;
    }

private:
    using Fr = typename Curve::Fr;
    using Fp = typename Curve::Fp;

    void evaluate_on_coset() {
        key_.extension.extend(std::array{vectors_[0].data(), vectors_[1].data(), vectors_[2].data()});
        const Fr r_squared{Fr::M::r_squared};
        parallel_ranges(vectors_[0].size(), block_elements, [&](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i) {
                const Fr value = (vectors_[0][i] * vectors_[1][i] - vectors_[2][i]) * r_squared;
                scalars_.set(key_.wires + i, value.montgomery, Fr::modulus());
            }
        });
    }

    void compute_coefficients() {
        Fr *const a = vectors_[0].data(), *const b = vectors_[1].data();
        key_.extension.extend(std::array{a, b});
        parallel_ranges(vectors_[0].size(), block_elements, [&](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i) {
                a[i] *= b[i];
                b[i] = vectors_[2][key_.extension.position_of(i)];
            }
        });
        key_.extension.divide(a, b, Fr{Fr::M::r_squared}, [&](std::size_t place, const Fr& value) {
            scalars_.set(key_.wires + place, value.montgomery, Fr::modulus());
        });
    }

    Sums<Curve> compute_sums() {
        const bool with_b1 = b1_sum_ == B1Sum::compute;
        Workspace& workspace = turn_->workspace();
        const unsigned cores = turn_->cores();
        auto repeats = RepeatedScalars::take_from(scalars_, key_.wires, workspace.repeats);
        WitnessSum a(key_.a, scalars_, workspace.a_sum, key_.a.tables(), repeats, cores);
        WitnessSum b2(key_.b2, scalars_, workspace.b2_sum, key_.b2.tables(), repeats, cores);
        WitnessSum c(key_.c, scalars_, workspace.c_sum, key_.c.tables(), repeats, cores);
        std::optional<WitnessSum<Fp>> b1;
        std::vector<DivisibleSum*> all;
        a.add_to(all);
        b2.add_to(all);
        c.add_to(all);
        if (with_b1) b1.emplace(key_.b1, scalars_, workspace.b1_sum, nullptr, repeats, cores).add_to(all);
        DivisibleSum::compute(all, cores);
        // Tables are planned from these scalars, and the next witness may repeat other wires.
        if (repeats) repeats->put_back(scalars_);
        return {.a = a.result(), .b1 = with_b1 ? b1->result() : G1<Curve>{}, .b2 = b2.result(), .c = c.result()};
    }

    CpuKey<Curve>& key_;
    const PartitionView& partition_;
    B1Sum b1_sum_;
    PhaseClock clock_;
    std::optional<Admission::Turn> turn_;
    ScalarTable scalars_;
    std::array<std::span<Fr>, 3> vectors_;
};

template <class Curve>
std::unique_ptr<Computation<Curve>> CpuKey<Curve>::start(const PartitionView& partition, B1Sum b1_sum) {
    return std::make_unique<CpuComputation<Curve>>(*this, partition, b1_sum);
}

}  // namespace

template <class Curve>
std::unique_ptr<ResidentKey<Curve>> load_cpu_key(const ProvingKey<Curve>& key, Admission& admission,
                                                 TableStore& store) {
    if (key.wires + key.domain.size() > std::numeric_limits<std::uint32_t>::max()) {
        fail(Fault::job, "the key has {} wires and {} rows, but the CPU back end takes under 2^32 together", key.wires,
             key.domain.size());
    }
    return std::make_unique<CpuKey<Curve>>(key, admission, store);
}

template std::unique_ptr<ResidentKey<Bn254>> load_cpu_key(const ProvingKey<Bn254>&, Admission&, TableStore&);
template std::unique_ptr<ResidentKey<Bls12381>> load_cpu_key(const ProvingKey<Bls12381>&, Admission&, TableStore&);

}  // namespace millrace
