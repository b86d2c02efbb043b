#pragma once

#include <cstdint>
#include <deque>
#include <optional>

namespace millrace {

/// Decides when one circuit's key is worth deriving on one worker, and which form of it to use. It does no I/O.
class KeyTrial {
public:
    /// A valid proof.
    struct Sample {
        bool is_derived = false;
        /// In kernels.
        double ms = 0;
        /// The share of the domain in which a or b is more than a byte.
        double wide_share = 0;
        /// False if tables were being built, so that later proofs will be faster.
        bool is_settled = true;
    };

    enum class Stage : std::uint8_t {
        ordinary,
        wanted,     ///< A derived key would repay, or an operator has asked for one.
        candidate,  ///< There is one, but the ordinary key has yet to be timed.
        on_trial,
        chosen,
        rejected,
    };

    explicit KeyTrial(std::uint64_t domain_size);

    void record(const Sample& sample);
    /// An operator wants it now, even if it has been rejected.
    void request();
    /// A derived key exists. It may have won a trial already, on another worker or before a restart.
    void offer(bool is_chosen);
    /// It turned out to be gone, and may be derived again.
    void withdraw();
    void reject() { stage_ = Stage::rejected; }

    [[nodiscard]] Stage stage() const { return stage_; }
    [[nodiscard]] bool uses_derived() const { return stage_ == Stage::on_trial || stage_ == Stage::chosen; }
    /// A row with a wide value has two scalars in a derived key, so past half of them nothing can be gained.
    [[nodiscard]] bool is_too_dense() const { return wide_share_ >= 0.5; }
    /// How many times as fast the derived key was. Empty unless both have been timed.
    [[nodiscard]] std::optional<double> speed_up() const;

private:
    /// The times of one form's latest proofs.
    struct Times {
        std::deque<double> ms;
        unsigned proofs = 0;

        void add(const Sample& sample);
        [[nodiscard]] std::optional<double> median() const;
    };

    void advance();

    Stage stage_ = Stage::ordinary;
    /// Deriving costs what it would save on so many proofs that have no wide value.
    double cost_in_proofs_;
    double saved_in_proofs_ = 0, wide_share_ = 0;
    Times ordinary_, derived_;
};

}  // namespace millrace
