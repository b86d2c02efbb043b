#pragma once

#include "common/storage/spool.hpp"
#include "gateway/http/parsers/message.hpp"

namespace boost::asio {
class thread_pool;
}

namespace millrace::http {

/// Bounds the memory of large responses. Making one takes several times its size, so they take turns on two threads.
/// A lock would not do: the allocator keeps what each thread has freed, and every connection has a thread.
class LargeResponses {
public:
    explicit LargeResponses(const PrivateFolder& folder);
    LargeResponses(const LargeResponses&) = delete;
    LargeResponses& operator=(const LargeResponses&) = delete;
    ~LargeResponses();

    /// Runs `make` on one of the two threads, and returns or throws what it does. The body is spooled, so sending it
    /// occupies neither thread.
    Response in_turn(const std::function<Response()>& make);

private:
    Response spooled(Response response);

    std::shared_ptr<Spool> spool_;
    std::unique_ptr<boost::asio::thread_pool> threads_;
};

}  // namespace millrace::http
