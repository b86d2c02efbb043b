#pragma once

#include <sys/types.h>

#include <mutex>

#include "client/handles.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace::rapidsnark {

/// A .zkey as a circuit of the running cluster, or else of the private one that the process's keys share. Thread-safe.
class LoadedKey {
public:
    /// Waits until the key is loaded.
    LoadedKey(Descriptor file, std::string name);

    [[nodiscard]] const millrace_circuit_info& info() const { return info_; }

    /// Whether the key is this file, unchanged; or was made from a buffer of these bytes.
    [[nodiscard]] bool is(const Descriptor& file) const { return FileStamp::of(file) == stamp_; }
    [[nodiscard]] bool is(std::string_view bytes) const;

    /// Returns the finished job. If the cluster goes away meanwhile, the key is loaded into the next one.
    handles::Owned<millrace_job> prove(std::string_view witness);

private:
    struct Circuit;

    /// Returns the current circuit, loading the key again first if that circuit is `stale`.
    std::shared_ptr<Circuit> circuit_other_than(const std::shared_ptr<Circuit>& stale);

    Descriptor file_;
    std::string name_;
    FileStamp stamp_;
    std::mutex mutex_;
    std::shared_ptr<Circuit> circuit_;
    millrace_circuit_info info_;
};

}  // namespace millrace::rapidsnark
