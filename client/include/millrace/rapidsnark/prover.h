/* The proving calls of rapidsnark's C API, served by Millrace: by the running cluster, or else by a private one that
 * ends with this process. Every call is thread-safe. A failure's text goes to `error`, which may be null, cut to fit.
 */
#ifndef MILLRACE_RAPIDSNARK_PROVER_H
#define MILLRACE_RAPIDSNARK_PROVER_H

#ifdef __cplusplus
extern "C" {
#endif

#define PROVER_OK 0
#define PROVER_ERROR 1
#define PROVER_ERROR_SHORT_BUFFER 2
#define PROVER_INVALID_WITNESS_LENGTH 3

/* Buffer sizes that always do. The proof's is for BN254. */
void groth16_proof_size(unsigned long long* proof_bytes);
int groth16_public_size_for_zkey_buf(const void* key, unsigned long long key_bytes, unsigned long long* publics_bytes,
                                     char* error, unsigned long long error_bytes);
int groth16_public_size_for_zkey_file(const char* key_path, unsigned long long* publics_bytes, char* error,
                                      unsigned long long error_bytes);

/* Loads a .zkey for many proofs. A buffer is copied. */
int groth16_prover_create(void** prover, const void* key, unsigned long long key_bytes, char* error,
                          unsigned long long error_bytes);
int groth16_prover_create_zkey_file(void** prover, const char* key_path, char* error, unsigned long long error_bytes);
void groth16_prover_destroy(void* prover);

/* Proves a .wtns, and writes two JSON strings. `proof_bytes` and `publics_bytes` go in as the buffers' sizes. They come
 * out as the strings' lengths or, with PROVER_ERROR_SHORT_BUFFER, as sizes that will do. */
int groth16_prover_prove(void* prover, const void* witness, unsigned long long witness_bytes, char* proof,
                         unsigned long long* proof_bytes, char* publics, unsigned long long* publics_bytes, char* error,
                         unsigned long long error_bytes);

/* The same without a prover. The last key stays loaded, for the next call that has the same one. */
int groth16_prover(const void* key, unsigned long long key_bytes, const void* witness, unsigned long long witness_bytes,
                   char* proof, unsigned long long* proof_bytes, char* publics, unsigned long long* publics_bytes,
                   char* error, unsigned long long error_bytes);
int groth16_prover_zkey_file(const char* key_path, const void* witness, unsigned long long witness_bytes, char* proof,
                             unsigned long long* proof_bytes, char* publics, unsigned long long* publics_bytes,
                             char* error, unsigned long long error_bytes);

#ifdef __cplusplus
}
#endif

#endif
