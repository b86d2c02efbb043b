#include "common/http_settings/settings.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/formats/text_encoding.hpp"
#include "common/os/accounts.hpp"
#include "common/os/descriptor.hpp"

namespace millrace::http {
namespace {

std::vector<Token> read_tokens(const std::string& path) {
    const std::string name = printable(path);
    // Not `open_input`, which refuses an empty file: emptying this one is how every token is revoked.
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    struct stat status {};
    if (!file || ::fstat(file.get(), &status) != 0) fail_with_errno(Fault::input, "open", name + " (http_tokens_file)");
    if (!S_ISREG(status.st_mode)) fail(Fault::input, "{} (http_tokens_file) is not a regular file", name);
    if ((status.st_mode & (S_IROTH | S_IWOTH)) != 0)
        fail(Fault::input, "every user may read or write the tokens in {}. Run `chmod o-rw` on it", name);

    std::string bytes(mebibyte + 1, '\0');
    std::size_t size = 0;
    for (ssize_t count = 1; count > 0 && size < bytes.size(); size += count) {
        count = ::pread(file.get(), &bytes[size], bytes.size() - size, static_cast<off_t>(size));
        if (count < 0) fail_with_errno(Fault::input, "read", name);
    }
    if (size > mebibyte) fail(Fault::input, "{} is over 1 MiB, so it is not a tokens file", name);
    return parse_tokens(to_utf8(std::as_bytes(std::span(bytes).first(size))), name);
}

}  // namespace

Settings load_settings(const Config& config) {
    Settings settings{.listen = parse_listen_address(config.http_listen),
                      .max_upload_bytes = config.http_max_upload_bytes,
                      .max_connections = config.http_max_connections,
                      .timeout_s = config.http_timeout_s};
    if (!config.http_tokens_file.empty()) {
        settings.tokens = read_tokens(config.http_tokens_file);
    } else if (!is_loopback(settings.listen.host)) {
        fail(Fault::input, "http_listen: other hosts can reach {}, so it needs http_tokens_file. Or use 127.0.0.1",
             printable(config.http_listen));
    } else {
        for (const std::string& name : {config.client_group, config.admin_group}) {
            if (!name.empty()) settings.groups.push_back(group_named(name));
        }
        if (!config.admin_group.empty()) settings.admin_group = settings.groups.back();
    }
    return settings;
}

void check_config(const Config& config) {
    if (!config.http_listen.empty()) load_settings(config);
}

}  // namespace millrace::http
