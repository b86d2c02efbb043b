#include "client/retries.hpp"

#include "common/base/error.hpp"
#include "common/os/random_bytes.hpp"

namespace millrace::client {

bool Patience::has_run_out(Clock::time_point now) {
    const bool was_back = connected_at_ && now - *connected_at_ >= std::chrono::seconds(1);
    connected_at_.reset();
    if (was_back || !away_since_) away_since_ = now;
    if (now - *away_since_ < max_absence) return false;
    away_since_.reset();
    return true;
}

std::string idempotency_key_or_random(const std::optional<std::string>& own) {
    constexpr char random_mark = '\x01';
    if (!own) return random_mark + random_token();
    if (own->starts_with(random_mark)) fail(Fault::input, "an idempotency key cannot begin with the byte 0x01");
    return *own;
}

}  // namespace millrace::client
