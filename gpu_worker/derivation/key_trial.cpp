#include "gpu_worker/derivation/key_trial.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace millrace {
namespace {

constexpr std::size_t timed_proofs = 3;
/// A worker that is never idle never finishes its tables, so it is then timed without them.
constexpr unsigned most_unsettled_proofs = 100;
/// Less than this may be noise, and is not worth the memory.
constexpr double least_speed_up = 1.03;
/// In a smaller proof, the quotient is little of the time.
constexpr std::uint64_t least_domain_size = 1 << 14;
/// Seven FFTs take some 600 additions a row for each stage, and a proof saves about 8 a row.
constexpr double proofs_for_each_stage = 75;

}  // namespace

KeyTrial::KeyTrial(std::uint64_t domain_size)
    : cost_in_proofs_(domain_size < least_domain_size ? std::numeric_limits<double>::infinity()
                                                      : proofs_for_each_stage * std::countr_zero(domain_size)) {}

void KeyTrial::Times::add(const Sample& sample) {
    // The first proof is cold, and the tables are planned from it.
    if (++proofs == 1 || (!sample.is_settled && proofs <= most_unsettled_proofs)) return;
    ms.push_back(sample.ms);
    if (ms.size() > timed_proofs) ms.pop_front();
}

std::optional<double> KeyTrial::Times::median() const {
    if (ms.size() < timed_proofs) return std::nullopt;
    std::deque<double> sorted = ms;
    std::sort(sorted.begin(), sorted.end());
    return sorted[timed_proofs / 2];
}

std::optional<double> KeyTrial::speed_up() const {
    const auto ordinary = ordinary_.median(), derived = derived_.median();
    return ordinary && derived ? std::optional(*ordinary / *derived) : std::nullopt;
}

void KeyTrial::record(const Sample& sample) {
    (sample.is_derived ? derived_ : ordinary_).add(sample);
    wide_share_ = sample.wide_share;
    saved_in_proofs_ += std::max(0.0, 1 - 2 * sample.wide_share);
    advance();
}

void KeyTrial::request() {
    if (stage_ != Stage::ordinary && stage_ != Stage::rejected) return;
    derived_ = {};
    if (!is_too_dense()) stage_ = Stage::wanted;
}

void KeyTrial::offer(bool is_chosen) {
    if (stage_ == Stage::rejected || stage_ == Stage::chosen) return;
    stage_ = is_chosen ? Stage::chosen : std::max(stage_, Stage::candidate);
    advance();
}

void KeyTrial::withdraw() {
    stage_ = Stage::ordinary;
    saved_in_proofs_ = 0;
    derived_ = {};
}

void KeyTrial::advance() {
    if (stage_ == Stage::ordinary && saved_in_proofs_ >= cost_in_proofs_) stage_ = Stage::wanted;
    if (stage_ == Stage::candidate && ordinary_.median()) stage_ = Stage::on_trial;
    if (const auto measured = speed_up(); stage_ == Stage::on_trial && measured)
        stage_ = *measured >= least_speed_up ? Stage::chosen : Stage::rejected;
}

}  // namespace millrace
