#include "gpu_worker/cpu/cpu_butterflies.hpp"

#include "gpu_worker/cpu/eisenstein_digits.hpp"
#include "gpu_worker/cpu/pair_adder.hpp"

namespace millrace {
namespace {

/// Multiplies a batch's points side by side, from the top digit down. So each step is one batch of affine doublings,
/// and one of additions.
template <class Curve>
class CpuButterflies final : public Butterflies<Curve> {
    using Fp = typename Curve::Fp;
    using Fr = typename Curve::Fr;
    using Point = Affine<Fp>;
    using Ref = PointRef<Fp>;

public:
    [[nodiscard]] std::size_t batch_size() const override { return size; }

    void run(std::span<Point> lows, std::span<Point> highs, std::span<const Fr> factors) override {
        MILLRACE_CHECK(lows.size() <= size && highs.size() == lows.size() && factors.size() == lows.size());
        const std::span products = std::span(products_).first(lows.size());
        multiply_all(products, highs, factors);
        for (std::size_t i = 0; i < lows.size(); ++i) {
            Product& product = products[i];
            // The table is free by now.
            product.table[0] = product.sum.value();
            product.table[1] = lows[i];
            queue(product.entries[0], finite(product.table[1], false), finite(product.table[0], false), lows[i]);
            queue(product.entries[1], finite(product.table[1], false), finite(product.table[0], true), highs[i]);
        }
        add_queued(lanes::Pairs::different);
        for (std::size_t i = 0; i < lows.size(); ++i) {
            lows[i] = products[i].entries[0].value();
            highs[i] = products[i].entries[1].value();
        }
    }

private:
    static constexpr std::size_t size = 1024;

    struct Product {
        Ref sum;
        /// The sum goes to each in turn.
        Point sums[2];
        Point term;
        Ref entries[EisensteinDigits::table_size];
        Point table[EisensteinDigits::table_size];
        const EisensteinDigits* digits;

        Point& next_sum() { return sums[sum.point() == sums ? 1 : 0]; }
    };

    static Ref finite(const Point& point, bool negated) {
        return point.is_infinity() ? Ref{} : Ref::to(&point, negated);
    }

    void multiply_all(std::span<Product> products, std::span<const Point> points, std::span<const Fr> factors) {
        unsigned length = 0;
        EisensteinDigits* digits = digits_.data();
        for (std::size_t i = 0; i < products.size(); ++i) {
            if (i == 0 || factors[i] != factors[i - 1]) (digits++)->recode(Endomorphism<Curve>::split(factors[i]));
            products[i].digits = digits - 1;
            products[i].sum = {};
            products[i].entries[0] = finite(points[i], false);
            length = std::max(length, products[i].digits->length());
        }
        for (unsigned entry = 1; entry < EisensteinDigits::table_size; ++entry) {
            const EisensteinDigits::Step& step = EisensteinDigits::steps[entry - 1];
            for (Product& product : products) {
                if (entry > product.digits->last_entry()) continue;
                queue(product.entries[entry], product.entries[step.entry], term_of(product, step.unit),
                      product.table[entry]);
            }
            add_queued(lanes::Pairs::different);
        }
        for (unsigned position = length; position-- > 0;) {
            for (Product& product : products) queue(product.sum, product.sum, product.sum, product.next_sum());
            add_queued(lanes::Pairs::equal);
            for (Product& product : products) {
                const EisensteinDigits::Digit digit = product.digits->at(position);
                if (digit.is_present) queue(product.sum, product.sum, term_of(product, digit), product.next_sum());
            }
            add_queued(lanes::Pairs::different);
        }
    }

    /// It lasts until the product's next term.
    Ref term_of(Product& product, const EisensteinDigits::Digit& digit) const {
        const Ref entry = product.entries[digit.entry];
        if (entry.is_null()) return entry;
        if (digit.turns > 0) product.term = {entry.point()->x * betas_[digit.turns - 1], entry.point()->y};
        return Ref::to(digit.turns > 0 ? &product.term : entry.point(), entry.is_negated() != digit.negated);
    }

    /// After `add_queued`, `sum` is left + right, which lies in `memory` unless it is infinity.
    void queue(Ref& sum, Ref left, Ref right, Point& memory) {
        if (left.is_null() || right.is_null()) {
            const Ref only = left.is_null() ? right : left;
            if (!only.is_null()) memory = *only.point();
            sum = only.is_null() ? only : Ref::to(&memory, only.is_negated());
            return;
        }
        pairs_.push_back({left, right, Ref::to(&memory, left.is_negated())});
        destinations_.push_back(&sum);
    }

    void add_queued(lanes::Pairs kind) {
        if (pairs_.empty()) return;
        adder_.add(pairs_, lanes::active_pair_kernels<Fp>(kind));
        for (std::size_t i = 0; i < pairs_.size(); ++i)
            *destinations_[i] = pairs_[i].cancelled() ? Ref{} : pairs_[i].sum;
        pairs_.clear();
        destinations_.clear();
    }

    const Fp betas_[2] = {Endomorphism<Curve>::beta(), Endomorphism<Curve>::beta().square()};
    std::vector<Product> products_ = std::vector<Product>(size);
    /// Neighbours with the same factor share their digits.
    std::vector<EisensteinDigits> digits_ = std::vector<EisensteinDigits>(size);
    std::vector<PointPair<Fp>> pairs_;
    std::vector<Ref*> destinations_;
    PairAdder<Fp> adder_;
};

}  // namespace

template <class Curve>
std::unique_ptr<Butterflies<Curve>> make_cpu_butterflies() {
    return std::make_unique<CpuButterflies<Curve>>();
}

template std::unique_ptr<Butterflies<Bn254>> make_cpu_butterflies();
template std::unique_ptr<Butterflies<Bls12381>> make_cpu_butterflies();

}  // namespace millrace
