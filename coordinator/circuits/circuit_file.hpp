#pragma once

#include <functional>

#include "common/os/mapped_file.hpp"
#include "common/protocol/channel.hpp"
#include "coordinator/store/kept_files.hpp"
#include "coordinator/store/store.hpp"

namespace millrace::coordinator {

/// Reports a slow step's progress to the user. May be called on any thread.
using ShowStage = std::function<void(const std::string& stage)>;

/// One of a circuit's files. It is the client's open file until `keep` puts the cluster's own copy in its place, which
/// a private cluster never does.
class CircuitFile {
public:
    /// A relative file name is resolved against `working_folder`.
    explicit CircuitFile(const MappedFile& given, const std::string& working_folder = "");
    /// Throws `Fault::job` if the copy is gone.
    static CircuitFile reopen(const store::StoredFile& stored, const store::KeptFiles& kept);

    /// Both read the whole file; `keep` hashes it only if needed. `encoded` is the format of a key to decode first.
    void hash();
    void keep(const store::KeptFiles& kept, const ShowStage& show, const Format* encoded = nullptr,
              CircuitFile* vkey = nullptr);
    void decode_in_memory(const ShowStage& show, const Format& format, const CircuitFile& vkey);
    void set_sha256(std::string sha256) { stored_.sha256 = std::move(sha256); }

    [[nodiscard]] const store::StoredFile& stored() const { return stored_; }
    [[nodiscard]] const std::string& name() const { return stored_.name; }
    /// Empty in a private cluster.
    [[nodiscard]] const std::string& sha256() const { return stored_.sha256; }

    [[nodiscard]] const protocol::SharedDescriptor& descriptor() const { return descriptor_; }
    /// Throws if it has been rewritten.
    [[nodiscard]] MappedFile map() const;
    [[nodiscard]] const FileStamp& stamp() const { return stamp_; }
    /// The stamp of the client's original file, if it was given since the coordinator started.
    [[nodiscard]] const FileStamp& given_stamp() const { return given_stamp_; }
    /// Whether the open file has been written or truncated, so that it can no longer be read as it was.
    [[nodiscard]] bool rewritten() const { return FileStamp::of(*descriptor_) != stamp_; }
    /// Whether to read the file again from its original path, because the original has changed or the copy is damaged.
    /// This may read the whole file.
    [[nodiscard]] bool is_outdated() const;

private:
    CircuitFile() = default;
    void hold(const MappedFile& file);
    [[nodiscard]] DecodeProgress showing_progress(const ShowStage& show) const;

    store::StoredFile stored_;
    protocol::SharedDescriptor descriptor_;
    FileStamp stamp_, given_stamp_;
};

}  // namespace millrace::coordinator
