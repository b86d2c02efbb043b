#pragma once

#include <span>
#include <vector>

#include "common/algebra/domain.hpp"

namespace millrace {

// Small FFTs on the host. An `Fr` in `values` may hold a plain value in the place of its Montgomery form: the twiddles
// are in that form, so the results are then plain too.

/// The stages of an FFT, whatever it transforms. Each butterfly gives low + twiddle high and low - twiddle high.
template <class Fr>
class Transform {
public:
    enum class Order : std::uint8_t { to_reversed, from_reversed };

    struct Butterfly {
        std::size_t low, high;
        const Fr& twiddle;
    };

    /// Value i becomes the sum over k of root^(i k) times value k. One side is in bit-reversed order.
    Transform(unsigned log_size, const Fr& root, Order order)
        : log_size_(log_size), order_(order), twiddles_(size() / 2) {
        Fr next = Fr::one();
        for (std::size_t i = 0; i < twiddles_.size(); ++i, next *= root)
            twiddles_[order == Order::to_reversed ? reversed_bits(i, log_size - 1) : i] = next;
    }

    [[nodiscard]] std::size_t size() const { return std::size_t{1} << log_size_; }
    [[nodiscard]] unsigned stages() const { return log_size_; }

    /// A stage has `size() / 2`.
    [[nodiscard]] Butterfly butterfly(unsigned stage, std::size_t index) const {
        const unsigned log_half = order_ == Order::to_reversed ? log_size_ - 1 - stage : stage;
        const std::size_t block = index >> log_half, place = index - (block << log_half),
                          low = (block << (log_half + 1)) + place;
        return {low, low + (std::size_t{1} << log_half),
                twiddles_[order_ == Order::to_reversed ? block : place << (log_size_ - 1 - log_half)]};
    }

    void apply(std::span<Fr> values) const {
        for (unsigned stage = 0; stage < stages(); ++stage) {
            for (std::size_t index = 0; index < size() / 2; ++index) {
                const auto [low, high, twiddle] = butterfly(stage, index);
                const Fr product = twiddle * values[high];
                values[high] = values[low] - product;
                values[low] += product;
            }
        }
    }

private:
    unsigned log_size_;
    Order order_;
    std::vector<Fr> twiddles_;
};

}  // namespace millrace
