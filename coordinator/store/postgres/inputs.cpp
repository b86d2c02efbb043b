// Inputs cross the network packed: a witness is mostly zero bytes.
#include <zstd.h>

#include "coordinator/store/postgres/tables.hpp"

namespace millrace::store::postgres {
namespace {

/// No frame holds more.
constexpr std::size_t chunk_bytes = 8 << 20;

}  // namespace

void put_input(Database& database, JobId job, std::uint32_t partition, const MappedFile& input) {
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    if (!context) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);

    std::span<const std::byte> rest = input.bytes();
    std::vector<std::byte> copy, frame(ZSTD_compressBound(std::min(rest.size(), chunk_bytes)));
    for (std::uint64_t chunk = 0; !rest.empty(); ++chunk, rest = rest.subspan(copy.size())) {
        // The client may still write to its file, which the compressor must not see.
        copy.assign(rest.begin(), rest.begin() + std::min(rest.size(), chunk_bytes));
        input.drop_pages(rest.first(copy.size()));
        const std::size_t size = ZSTD_compress2(context.get(), frame.data(), frame.size(), copy.data(), copy.size());
        if (ZSTD_isError(size) != 0) fail(Fault::memory, "cannot pack {}: {}", input.name(), ZSTD_getErrorName(size));
        database.run("INSERT INTO inputs VALUES (?, ?, ?, ?)", job, partition, chunk,
                     std::span<const std::byte>(frame).first(size));
    }
    input.check_unchanged();
}

void fetch_input(Database& database, const Claim& claim, const Descriptor& file) {
    std::vector<std::byte> bytes(std::min(claim.input_bytes, chunk_bytes));
    for (std::uint64_t chunk = 0, done = 0; done < claim.input_bytes; ++chunk) {
        const Rows rows = database.query("SELECT frame FROM inputs WHERE job = ? AND number = ? AND chunk = ?",
                                         claim.id.job, claim.id.partition, chunk);
        const auto frame = rows->next() ? rows->blob(0) : std::span<const std::byte>();
        const std::size_t size = ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size());
        if (ZSTD_isError(size) != 0 || size == 0 || size > claim.input_bytes - done)
            fail(Fault::system, "{} is missing or damaged in {}. Submit the job again", claim.input_name,
                 database.name());
        if (!write_fully_at(file.get(), std::span(bytes).first(size), done))
            fail_with_errno(Fault::system, "write this host's copy of", claim.input_name);
        done += size;
    }
}

}  // namespace millrace::store::postgres
