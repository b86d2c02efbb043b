/* supraseal-c2's C ABI and cuzk's additions to it, served by a Millrace cluster. Link with -lmillrace-supraseal.
 * Scalars and coordinates are little-endian limbs in Montgomery form, on BLS12-381. Every call is thread-safe. */
#ifndef MILLRACE_SUPRASEAL_H
#define MILLRACE_SUPRASEAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct supraseal_error {
    int code;      /* A millrace_status: 0 for success. */
    char* message; /* From malloc, or null. */
} supraseal_error;

typedef struct supraseal_srs {
    void* handle;
} supraseal_srs;

typedef struct supraseal_scalar {
    uint64_t limbs[4];
} supraseal_scalar;

/* The affine points A, B and C. */
typedef struct supraseal_proof {
    uint64_t a[12], b[24], c[12];
} supraseal_proof;

typedef struct supraseal_density {
    const uint64_t* words; /* Lowest bit first. */
    size_t bits, ones;
} supraseal_density;

typedef struct supraseal_assignment {
    supraseal_density a_aux, b_input, b_aux;
    const supraseal_scalar *a, *b, *c;
    size_t rows;
    const supraseal_scalar* inputs; /* The constant 1 first. */
    size_t input_count;
    const supraseal_scalar* aux;
    size_t aux_count;
} supraseal_assignment;

/* Waits until the cluster has this .params. It keeps the key until an operator removes the circuit, so `cache` and
 * evict_SRS change nothing. */
supraseal_error create_SRS(supraseal_srs* srs, const char* path, bool cache);
supraseal_srs clone_SRS(const supraseal_srs* srs);
void drop_SRS(supraseal_srs* srs);
void evict_SRS(const supraseal_srs* srs);

/* One job of `count` partitions. cuzk passes a mutex and a GPU index after `srs`; they are not read. */
supraseal_error generate_groth16_proofs_c(const supraseal_assignment* assignments, size_t count,
                                          const supraseal_scalar* r, const supraseal_scalar* s, supraseal_proof* proofs,
                                          const supraseal_srs* srs);

/* The same in two steps. Nothing that the first was given is needed once it returns. */
supraseal_error generate_groth16_proofs_start_c(const supraseal_assignment* assignments, size_t count,
                                                const supraseal_scalar* r, const supraseal_scalar* s,
                                                const supraseal_srs* srs, void* gpu_mutex, int gpu_index,
                                                void** pending);
/* Frees `pending`, whatever it returns. */
supraseal_error finalize_groth16_proof_c(void* pending, supraseal_proof* proofs);
/* Cancels the job and frees `pending`. */
void destroy_pending_proof(void* pending);

/* The cluster shares its devices out by itself, so nothing ever locks these. */
void* create_gpu_mutex(void);
void destroy_gpu_mutex(void* gpu_mutex);

#ifdef __cplusplus
}
#endif

#endif
