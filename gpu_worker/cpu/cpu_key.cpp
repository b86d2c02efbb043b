#include "gpu_worker/cpu/cpu_key.hpp"

#include <limits>
#include <optional>

#include "common/base/error.hpp"
#include "gpu_worker/backend/phase_clock.hpp"
#include "gpu_worker/cpu/cpu_quotient.hpp"
#include "gpu_worker/cpu/resident_bases.hpp"
#include "gpu_worker/cpu/unpacker.hpp"
#include "gpu_worker/cpu/witness_sum.hpp"

namespace millrace {
namespace {

/// A partition can keep about one core busy for each this many rows.
constexpr std::uint64_t rows_per_core = 2048;

/// One table holds all scalars: the witness, then the quotient's, then a zero. L and H end in the same point of the
/// proof, so they are one MSM, which earns wider windows and one reduction.
template <class Curve>
struct CpuKey final : ResidentKey<Curve> {
    using Fp = typename Curve::Fp;

    CpuKey(const ProvingKey<Curve>& key, Admission& cores, TableStore& store)
        : admission(cores),
          wires(key.wires),
          own_wires(key.commitments ? key.commitments->shape.wires : key.wires),
          rows(key.domain.size()),
          scalar_count(key.wires + key.h.size() + 1),
          borrowed_file(key.lasting_file),
          quotient(make_cpu_quotient(key)),
          a(store, bases_of<Fp>(key, {{key.a, wire_in(key.a_wires)}})),
          b2(store, bases_of<typename Curve::Fp2>(key, {{key.b2, wire_in(key.b_wires)}})),
          c(store,
            bases_of<Fp>(
                key, {{key.l, from_wire(key.wires - key.l.size())},
                      {key.h,
                       [this](std::size_t i) { return static_cast<std::uint32_t>(wires + quotient->scalar_of(i)); }}})),
          b1_source{key.b1, wire_in(key.b_wires)} {
        if (!borrowed_file) b1 = bases_of<Fp>(key, {std::exchange(b1_source, {})});
    }

    template <class F>
    [[nodiscard]] Bases<F> bases_of(const ProvingKey<Curve>& key,
                                    const std::vector<typename Bases<F>::Source>& sources) const {
        return borrowed_file ? Bases<F>::in_place(sources, scalar_count - 1, key.done_with)
                             : Bases<F>(sources, key.done_with);
    }

    /// Few proofs need B1, so a borrowed file's is not even read before then.
    const Bases<Fp>& b1_bases() {
        const std::lock_guard lock(b1_mutex);
        if (!b1) b1 = Bases<Fp>::in_place({b1_source}, scalar_count - 1, [](auto) {});
        return *b1;
    }

    std::unique_ptr<Computation<Curve>> start(const PartitionView& partition, B1Sum b1_sum) override;

    [[nodiscard]] bool is_building_tables() const override {
        return a.is_building() || b2.is_building() || c.is_building();
    }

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
    /// Any values past the circuit's own wires repeat them, for other bases, so there is nothing to share with those.
    std::uint64_t wires, own_wires, rows, scalar_count;
    std::shared_ptr<const void> borrowed_file;
    std::unique_ptr<CpuQuotient<typename Curve::Fr>> quotient;
    ResidentBases<Fp> a;

    ResidentBases<typename Curve::Fp2> b2;
    ResidentBases<Fp> c;
    typename Bases<Fp>::Source b1_source;
    std::mutex b1_mutex;
    std::optional<Bases<Fp>> b1;
    Unpacker<typename Curve::Fr> unpacker;
};

/// Runs on the caller's thread and the pool.
template <class Curve>
class CpuComputation final : public Computation<Curve> {
public:
    CpuComputation(CpuKey<Curve>& key, const PartitionView& partition, B1Sum b1_sum)
        : key_(key), partition_(partition), b1_sum_(b1_sum), is_typical_(partition.is_typical) {}

    void await_input() override {
        const std::size_t rows = key_.rows;
        Workspace& workspace = turn_.emplace(key_.admission, std::max(rows, key_.wires) / rows_per_core).workspace();
        clock_.end("wait");
        scalars_ = {workspace.scalars.take(key_.scalar_count), workspace.bit_lengths.take(key_.scalar_count)};
        scalars_.set_small(key_.scalar_count - 1, 0);
        const auto as_field = [&](HostBuffer<Scalar>& buffer) {
            return std::span(reinterpret_cast<Fr*>(buffer.take(rows).data()), rows);
        };
        memory_ = {scalars_.from(key_.wires), as_field(workspace.first_vector), as_field(workspace.second_vector)};
        parallel_ranges(std::max(rows, key_.wires), block_elements, [&](std::size_t first, std::size_t) {
            if (first < key_.wires) key_.unpacker.witness(partition_, first, scalars_);
            if (first < rows) key_.quotient->unpack(partition_, first, memory_);
        });
        clock_.end("unpack", Activity::Kind::upload);
    }

    Sums<Curve> await_sums() override {
        key_.quotient->compute(memory_);
        // The sums bring a borrowed file's pages in, and these make room for them.
        if (key_.borrowed_file) turn_->workspace().first_vector = {}, turn_->workspace().second_vector = {};
        clock_.end("ntt", Activity::Kind::kernel);
        Sums<Curve> sums = compute_sums();
        clock_.end("msm", Activity::Kind::kernel);
        if (is_typical_) plan_tables();
        turn_.reset();
        sums.phases = clock_.phases();
        sums.activities = clock_.activities();
        sums.started = sums.activities.front().begin;
        return sums;
    }

private:
    using Fr = typename Curve::Fr;
    using Fp = typename Curve::Fp;

    void plan_tables() {
        // A row that has no scalar for this witness may have one for the next.
        std::fill_n(memory_.scalars.bit_lengths.begin(), key_.quotient->wide_scalars(), Fr::bits);
        key_.c.learn_from(scalars_);  // First, as it gains the most if there is no room for all.
        key_.b2.learn_from(scalars_);
        key_.a.learn_from(scalars_);
    }

    Sums<Curve> compute_sums() {
        const bool with_b1 = b1_sum_ == B1Sum::compute;
        Workspace& workspace = turn_->workspace();
        const unsigned cores = turn_->cores();
        auto repeats = RepeatedScalars::take_from(scalars_, key_.own_wires, workspace.repeats);
        WitnessSum a(key_.a, scalars_, workspace.a_sum, key_.a.tables(), repeats, cores);
        WitnessSum b2(key_.b2, scalars_, workspace.b2_sum, key_.b2.tables(), repeats, cores);
        WitnessSum c(key_.c, scalars_, workspace.c_sum, key_.c.tables(), repeats, cores);
        std::optional<WitnessSum<Fp>> b1;
        std::vector<DivisibleSum*> all;
        a.add_to(all);
        b2.add_to(all);
        c.add_to(all);
        if (with_b1) b1.emplace(key_.b1_bases(), scalars_, workspace.b1_sum, nullptr, repeats, cores).add_to(all);
        DivisibleSum::compute(all, cores);
        // Tables are planned from these scalars, and the next witness may repeat other wires.
        if (repeats) repeats->put_back(scalars_);
        return {.a = a.result(), .b1 = with_b1 ? b1->result() : G1<Curve>{}, .b2 = b2.result(), .c = c.result()};
    }

    CpuKey<Curve>& key_;
    const PartitionView& partition_;
    B1Sum b1_sum_;
    bool is_typical_;
    PhaseClock clock_;
    std::optional<Admission::Turn> turn_;
    ScalarTable scalars_;
    QuotientMemory<Fr> memory_;
};

template <class Curve>
std::unique_ptr<Computation<Curve>> CpuKey<Curve>::start(const PartitionView& partition, B1Sum b1_sum) {
    return std::make_unique<CpuComputation<Curve>>(*this, partition, b1_sum);
}

}  // namespace

template <class Curve>
std::unique_ptr<ResidentKey<Curve>> load_cpu_key(const ProvingKey<Curve>& key, Admission& admission,
                                                 TableStore& store) {
    if (key.wires + key.h.size() >= std::numeric_limits<std::uint32_t>::max()) {
        fail(Fault::job, "the key has {} wires and {} rows, but the CPU back end takes under 2^32 together", key.wires,
             key.domain.size());
    }
    return std::make_unique<CpuKey<Curve>>(key, admission, store);
}

template std::unique_ptr<ResidentKey<Bn254>> load_cpu_key(const ProvingKey<Bn254>&, Admission&, TableStore&);
template std::unique_ptr<ResidentKey<Bls12381>> load_cpu_key(const ProvingKey<Bls12381>&, Admission&, TableStore&);

}  // namespace millrace
