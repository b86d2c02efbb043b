#include "coordinator/store/postgres/route.hpp"

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cstdlib>
#include <map>
#include <vector>

#include "common/http_settings/listen_address.hpp"
#include "coordinator/store/postgres/libpq.hpp"

namespace millrace::store::postgres {
namespace {

using Options = std::map<std::string, std::string>;

/// Frees the list, which may be null.
Options take_options(PQconninfoOption* list) {
    Options options;
    for (const PQconninfoOption* option = list; option != nullptr && option->keyword != nullptr; ++option) {
        if (option->val != nullptr) options[option->keyword] = option->val;
    }
    Libpq::get().conninfoFree(list);
    return options;
}

/// libpq reads a URL's service file only on its way to connecting. An invalid last option stops it just after that.
Options effective_options(const std::string& url) {
    const Libpq& libpq = Libpq::get();
    const char* const keys[] = {"dbname", "password", "target_session_attrs", nullptr};
    const char* const values[] = {url.c_str(), "so that no password file is read", "invalid", nullptr};
    PGconn* const stopped = libpq.connectStartParams(keys, values, 1);
    PQconninfoOption* const list = libpq.conninfo(stopped);
    libpq.finish(stopped);
    if (list == nullptr) throw std::bad_alloc();
    return take_options(list);
}

std::vector<std::string> split_at_commas(const std::string& list) {
    std::vector<std::string> items;
    return boost::split(items, list, boost::is_any_of(","));
}

}  // namespace

Route route_of(const std::string& url) {
    Options options = effective_options(url);
    std::vector<std::string> hosts = split_at_commas(options["host"]), addresses = split_at_commas(options["hostaddr"]);
    hosts.resize(std::max(hosts.size(), addresses.size()));
    addresses.resize(hosts.size());
    bool uses_tcp = false, leaves_host = false;
    for (std::size_t index = 0; index < hosts.size(); ++index) {
        // Beside an address, a host's name only says which certificate and password go with it.
        const std::string& server = addresses[index].empty() ? hosts[index] : addresses[index];
        if (server.empty() || server.starts_with('/') || server.starts_with('@')) continue;
        uses_tcp = true;
        leaves_host |= !http::is_loopback(server);
    }
    // A service file that says `prefer` cannot be told from libpq's own default.
    const bool is_chosen = options["sslmode"] != "prefer" || std::getenv("PGSSLMODE") != nullptr ||
                           take_options(Libpq::get().conninfoParse(url.c_str(), nullptr)).contains("sslmode");
    return {uses_tcp, leaves_host && !is_chosen};
}

}  // namespace millrace::store::postgres
