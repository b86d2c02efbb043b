#include "common/protocol/notes.hpp"

#include <fstream>

#include "common/os/output_file.hpp"

namespace millrace::protocol {

std::optional<std::string> Note::read() const {
    std::ifstream file(path_);
    if (!file) return std::nullopt;
    return std::string(std::istreambuf_iterator<char>(file), {});
}

void Note::write(const std::string& text) const {
    if (read() == text) return;
    OutputFile file(path_, OutputFile::Readers::owner);
    file.write(text);
    file.commit();
}

void Note::erase() const {
    std::error_code absent;
    std::filesystem::remove(path_, absent);
}

}  // namespace millrace::protocol
