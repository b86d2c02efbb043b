#pragma once

#include <dlfcn.h>
#include <libpq-fe.h>

namespace millrace::store::postgres {

/// libpq brings a dozen libraries with it. Loading it on first use keeps them out of every `millrace prove`.
class Libpq {
public:
    /// Throws if it is not installed.
    static const Libpq& get();

    /// Whether OpenSSL has decrypted bytes that libpq has not taken yet. Polling the socket does not show them.
    [[nodiscard]] bool has_pending_input(PGconn* connection) const;

private:
    Libpq() = default;
    static void* open();
    [[nodiscard]] void* find(const char* name) const;

    void* library_ = open();
    /// `SSL_pending` from the OpenSSL that libpq loaded. Null if libpq was built without OpenSSL.
    int (*ssl_pending_)(const void*) = reinterpret_cast<decltype(ssl_pending_)>(::dlsym(library_, "SSL_pending"));

public:
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares that name.
#define MILLRACE_PQ(name) decltype(&PQ##name) name = reinterpret_cast<decltype(&PQ##name)>(find("PQ" #name))
    MILLRACE_PQ(connectdbParams);
    MILLRACE_PQ(connectStartParams);
    MILLRACE_PQ(conninfo);
    MILLRACE_PQ(conninfoParse);
    MILLRACE_PQ(conninfoFree);
    MILLRACE_PQ(finish);
    MILLRACE_PQ(status);
    MILLRACE_PQ(transactionStatus);
    MILLRACE_PQ(sslStruct);
    MILLRACE_PQ(errorMessage);
    MILLRACE_PQ(setNoticeProcessor);
    MILLRACE_PQ(setnonblocking);
    MILLRACE_PQ(socket);
    MILLRACE_PQ(sendQuery);
    MILLRACE_PQ(sendPrepare);
    MILLRACE_PQ(sendQueryPrepared);
    MILLRACE_PQ(flush);
    MILLRACE_PQ(consumeInput);
    MILLRACE_PQ(isBusy);
    MILLRACE_PQ(getResult);
    MILLRACE_PQ(notifies);
    MILLRACE_PQ(freemem);
    MILLRACE_PQ(clear);
    MILLRACE_PQ(resultStatus);
    MILLRACE_PQ(resultErrorField);
    MILLRACE_PQ(cmdTuples);
    MILLRACE_PQ(ntuples);
    MILLRACE_PQ(getisnull);
    MILLRACE_PQ(getvalue);
    MILLRACE_PQ(getlength);
#undef MILLRACE_PQ
};

}  // namespace millrace::store::postgres
