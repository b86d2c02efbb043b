#include "coordinator/store/postgres/libpq.hpp"

#include "common/base/error.hpp"
#include "common/os/libpq_loader.hpp"

namespace millrace::store::postgres {

const Libpq& Libpq::get() {
    static const Libpq library;
    return library;
}

bool Libpq::has_pending_input(PGconn* connection) const {
    const void* const tls = sslStruct(connection, "OpenSSL");
    return tls != nullptr && ssl_pending_ != nullptr && ssl_pending_(tls) > 0;
}

void* Libpq::open() {
    if (void* library = load_libpq()) return library;
    fail(Fault::input, "a PostgreSQL store needs libpq (Debian's libpq5): {}", why_no_libpq());
}

void* Libpq::find(const char* name) const {
    void* function = ::dlsym(library_, name);
    if (function == nullptr) fail(Fault::input, "the installed libpq has no {}", name);
    return function;
}

}  // namespace millrace::store::postgres
