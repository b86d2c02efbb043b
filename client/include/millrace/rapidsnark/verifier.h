/* The verifying call of rapidsnark's C API. It needs no cluster, and is thread-safe. */
#ifndef MILLRACE_RAPIDSNARK_VERIFIER_H
#define MILLRACE_RAPIDSNARK_VERIFIER_H

#ifdef __cplusplus
extern "C" {
#endif

#define VERIFIER_VALID_PROOF 0
#define VERIFIER_INVALID_PROOF 1
#define VERIFIER_ERROR 2

/* The first three are the texts of snarkjs's proof.json, public.json and verification key. With VERIFIER_ERROR, the
 * cause goes to `error`, which may be null, cut to fit. */
int groth16_verify(const char* proof, const char* publics, const char* verifying_key, char* error,
                   unsigned long error_bytes);

#ifdef __cplusplus
}
#endif

#endif
