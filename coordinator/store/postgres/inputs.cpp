// Inputs cross the network packed: a witness is mostly zero bytes. They are packed first, and then encrypted.
#include <zstd.h>

#include "coordinator/store/postgres/connection.hpp"
#include "coordinator/store/postgres/tables.hpp"

namespace millrace::store::postgres {
namespace {

/// No frame holds more.
constexpr std::size_t chunk_bytes = 8 << 20;

[[noreturn]] void fail_as_unreadable(const Database& database, const Claim& claim) {
    fail(Fault::system, "{} is missing or damaged in {}{}. Submit the job again", claim.input_name, database.name(),
         claim.is_encrypted ? ", or was encrypted with an earlier farm_key_file" : "");
}

}  // namespace

void put_input(Database& database, const Cipher& cipher, JobId job, std::uint32_t partition, const MappedFile& input) {
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    if (!context) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);

    std::span<const std::byte> rest = input.bytes();
    std::vector<std::byte> copy;
    std::string frame;
    for (std::uint64_t chunk = 0; !rest.empty(); ++chunk, rest = rest.subspan(copy.size())) {
        // The client may still write to its file, which the compressor must not see.
        copy.assign(rest.begin(), rest.begin() + std::min(rest.size(), chunk_bytes));
        input.drop_pages(rest.first(copy.size()));
        frame.resize(ZSTD_compressBound(copy.size()));
        const std::size_t size = ZSTD_compress2(context.get(), frame.data(), frame.size(), copy.data(), copy.size());
        if (ZSTD_isError(size) != 0) fail(Fault::memory, "cannot pack {}: {}", input.name(), ZSTD_getErrorName(size));
        frame.resize(size);
        if (cipher.has_key()) frame = cipher.encrypt({Place::Kind::input, job, partition, chunk}, frame);
        database.run("INSERT INTO inputs VALUES (?, ?, ?, ?)", job, partition, chunk, frame);
    }
    input.check_unchanged();
}

void fetch_input(Database& database, const Cipher& cipher, const Claim& claim, const Descriptor& file) {
    if (claim.is_damaged) fail_as_unreadable(database, claim);
    const bool is_large = claim.input_bytes > small_message_bytes;
    if (is_large) database.script(std::string("BEGIN;") + allow_slow_replies_sql);
    std::vector<std::byte> bytes(std::min(claim.input_bytes, chunk_bytes));
    for (std::uint64_t chunk = 0, done = 0; done < claim.input_bytes; ++chunk) {
        const Rows rows = database.query("SELECT frame FROM inputs WHERE job = ? AND number = ? AND chunk = ?",
                                         claim.id.job, claim.id.partition, chunk);
        std::string frame = rows->next() ? rows->text(0) : "";
        if (claim.is_encrypted)
            frame = cipher.decrypt({Place::Kind::input, claim.id.job, claim.id.partition, chunk}, frame).value_or("");
        const std::size_t size = ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size());
        if (ZSTD_isError(size) != 0 || size == 0 || size > claim.input_bytes - done)
            fail_as_unreadable(database, claim);
        if (!write_fully_at(file.get(), std::span(bytes).first(size), done))
            fail_with_errno(Fault::system, "write this host's copy of", claim.input_name);
        done += size;
    }
    if (is_large) database.script("COMMIT");
}

}  // namespace millrace::store::postgres
