#include "common/base/units.hpp"
#include "common/formats/json_output.hpp"
#include "common/proof_files/verify_files.hpp"
#include "gateway/http/routes.hpp"

namespace millrace::http {

// The routes for those who verify proofs.

Response show_verifying_key(const Call& call) {
    const auto key = call.ask<protocol::VerifyingKeyText>(protocol::AskVerifyingKey{call.target.path.at(2)});
    return {200, "application/json", key.json + '\n', {{"Millrace-Key-SHA256", key.key_sha256}}};
}

Response verify_proof(const Call& call) {
    // The gateway's own thread does the work, so it is kept small.
    Upload upload(call.service.uploads, std::min(call.settings.max_upload_bytes, mebibyte));
    upload.receive(call.request);
    if (upload.files().size() != 3)
        reject(code::bad_request, "send three parts: the verification key, the public signals and the proof");
    const auto part = [&](std::size_t index, const char* name) {
        return MappedFile(upload.files()[index]->duplicate(), name);
    };
    try {
        const Verdict verdict =
            verify_files(part(0, "the verification key"), part(1, "the public signals"), part(2, "the proof"));
        return json_response({{"valid", !verdict.fault}, {"reason", text_or_null(verdict.fault.value_or(""))}});
    } catch (const Error& error) {
        throw Rejection(error.fault() == Fault::input ? code::bad_input : code::unavailable, error.what());
    }
}

}  // namespace millrace::http
