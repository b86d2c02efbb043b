/* libmillrace: Groth16 proofs and KZG commitments from a Millrace cluster.
 *
 * Any thread may call any function, also on a handle that other threads are using, but for the call that frees that
 * handle. Handles may be freed in any order. The library installs no signal handler and prints nothing.
 *
 * A struct that begins with `size` may grow. Zero it and set `size` to its sizeof. Zero is each field's default, and
 * null options are all defaults. */
#ifndef MILLRACE_MILLRACE_H
#define MILLRACE_MILLRACE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct millrace_cluster millrace_cluster;
typedef struct millrace_circuit millrace_circuit;
typedef struct millrace_job millrace_job;
typedef struct millrace_lease millrace_lease;

/* Treat a value that you do not know as MILLRACE_FAILED. */
typedef int millrace_status;
enum {
    MILLRACE_OK = 0,
    MILLRACE_INVALID = 1, /* A wrong argument or a malformed file. */
    MILLRACE_FAILED = 2,  /* The input gives no valid proof, or the request cannot be met. */
    MILLRACE_RETRY = 3,   /* The cluster is away, draining or full, or a restart ended the job. Try later. */
    MILLRACE_TIMEOUT = 4, /* The call's own time ran out. A job is unharmed. */
    MILLRACE_CANCELLED = 5,
    MILLRACE_NO_MEMORY = 6,
    MILLRACE_SYSTEM = 7 /* Any other failure of the host or a device. */
};

/* Why this thread's last failed call failed. Good until its next failure. */
const char* millrace_last_error(void);
const char* millrace_version(void);

/* As a timeout. Any negative one means the same, and 0 does not wait. */
#define MILLRACE_FOREVER (-1)

/* A scalar is 32 little-endian bytes, below the modulus, at any alignment. Its Montgomery form is times 2^256. */
#define MILLRACE_SCALAR_BYTES 32
enum { MILLRACE_SCALARS_PLAIN = 0, MILLRACE_SCALARS_MONTGOMERY = 1 };

enum {
    MILLRACE_PRIORITY_DEFAULT = 0, /* For a job, its circuit's. */
    MILLRACE_PRIORITY_LOW = 1,
    MILLRACE_PRIORITY_NORMAL = 2,
    MILLRACE_PRIORITY_HIGH = 3,
    MILLRACE_PRIORITY_CRITICAL = 4
};

enum { MILLRACE_INPUT_PATH = 0, MILLRACE_INPUT_DESCRIPTOR = 1, MILLRACE_INPUT_BUFFER = 2 };

/* A file's content. A descriptor or a buffer stays yours, and is not needed once the call has returned. */
typedef struct millrace_input {
    const char* name; /* The path; otherwise what messages call it, or null. */
    int kind;
    int descriptor; /* Of a regular file, which is read from its start. */
    const void* bytes;
    size_t size_bytes;
} millrace_input;

/* Clusters */

typedef struct millrace_connect_options {
    size_t size;
    const char* folder; /* By default MILLRACE_DIR, or where `millrace up` goes without it. */
    /* Bounds the calls that take no timeout of their own, if positive. A request that ran out may still take effect. */
    int64_t request_timeout_ms;
    /* If set and no cluster is running, starts a private one. It has no files, and ends with this process or once every
     * handle from it has been freed. */
    int64_t allow_private;
} millrace_connect_options;

millrace_status millrace_connect(const millrace_connect_options* options, millrace_cluster** cluster);
int millrace_cluster_is_private(const millrace_cluster* cluster);
void millrace_cluster_free(millrace_cluster* cluster);

/* Circuits */

typedef struct millrace_circuit_options {
    size_t size;
    const millrace_input* r1cs; /* A .params needs one for .wtns files, but not for producers. */
    const millrace_input* wasm; /* circom's, for input.json files. */
    const char* program;        /* Or the path of a witness program. */
    int64_t priority;
    const millrace_input* vkey; /* gnark's verifying key, which its proving key needs. */
} millrace_circuit_options;

/* Loads a proving key or a KZG setup under a name, as `millrace circuit add` does. `circuit` may be null. */
millrace_status millrace_add_circuit(millrace_cluster* cluster, const char* name, const millrace_input* key,
                                     const millrace_circuit_options* options, int64_t timeout_ms,
                                     millrace_circuit** circuit);
/* The circuit that has this key, with its priority. If there is none, adds one. */
millrace_status millrace_find_circuit(millrace_cluster* cluster, const millrace_input* key, int64_t timeout_ms,
                                      millrace_circuit** circuit);
/* The circuit that has this name. */
millrace_status millrace_open_circuit(millrace_cluster* cluster, const char* name, millrace_circuit** circuit);
/* Jobs already accepted still finish. */
millrace_status millrace_remove_circuit(millrace_cluster* cluster, const char* name);

enum { MILLRACE_CURVE_BN254 = 1, MILLRACE_CURVE_BLS12_381 = 2 };
enum { MILLRACE_KEY_ZKEY = 1, MILLRACE_KEY_PARAMS = 2 };
/* KZG setups: snarkjs's .ptau, for coefficients, and Ethereum's trusted_setup.txt, for blobs. */
enum { MILLRACE_KEY_PTAU = 3, MILLRACE_KEY_BLOBS = 4 };
enum { MILLRACE_KEY_GNARK = 5, MILLRACE_KEY_GNARK_08 = 6 };

typedef struct millrace_circuit_info {
    size_t size;
    const char* name; /* Good until the handle is freed. */
    int curve;
    int key_format;
    uint64_t wires;       /* The constant 1, then the public signals, then the rest. */
    uint64_t publics;     /* Without the constant. */
    uint64_t domain_size; /* A bound on the rows. */
    /* For a setup these two are set, and the three above are zero. For a key it is the reverse. */
    uint64_t points; /* The longest polynomial. A blob has exactly this many scalars. */
    uint64_t commitment_bytes;
    /* How many commitments a gnark circuit makes, and how many private wires they cover together. */
    uint64_t commitments, committed;
} millrace_circuit_info;

millrace_status millrace_describe_circuit(const millrace_circuit* circuit, millrace_circuit_info* info);
/* The cluster keeps the circuit. */
void millrace_circuit_free(millrace_circuit* circuit);

/* Jobs */

/* The r and s of Groth's paper. They are as secret as the witness, and must not be used twice. */
typedef struct millrace_blinding {
    unsigned char r[MILLRACE_SCALAR_BYTES];
    unsigned char s[MILLRACE_SCALAR_BYTES];
} millrace_blinding;

typedef struct millrace_job_options {
    size_t size;
    int64_t priority;
    uint64_t deadline_ms;               /* From now; 0 for none. */
    const millrace_blinding* blindings; /* One for each partition. By default they are drawn at random. */
    int64_t blinding_scalars;           /* MILLRACE_SCALARS_... */
    const char* idempotency_key;        /* For millrace_submit: the same key and content give the same job. */
    /* For millrace_submit: if set, the inputs are never written to a disk or a farm's database. The job then takes no
     * idempotency key, and ends with its handle or a restart. A path or a descriptor must not change until then. */
    int64_t in_memory;
} millrace_job_options;

/* One .wtns or input.json for each partition. */
millrace_status millrace_submit(millrace_circuit* circuit, const millrace_input* witnesses, size_t partitions,
                                const millrace_job_options* options, millrace_job** job);
/* What `millrace result` takes. Good until the handle is freed. */
const char* millrace_job_id(const millrace_job* job);
/* MILLRACE_OK once every proof has been verified. After the job has ended, each call gives the same answer.
 * A submitted job outlives a restart of the coordinator, and so does this call. After 30 s without a cluster it gives
 * MILLRACE_RETRY, and may be called again. A restart ends a producer's job, and a private cluster's, with that status.
 */
millrace_status millrace_wait(millrace_job* job, int64_t timeout_ms);
/* Fails the job unless it has ended, and so wakes whoever waits for it or for one of its leases. */
millrace_status millrace_cancel(millrace_job* job);

enum {
    /* For each partition A, B and C: x then y, c0 then c1, little-endian in Montgomery form. 256 or 384 bytes. */
    MILLRACE_RESULT_RAW = 0,
    MILLRACE_RESULT_COMPRESSED = 1,   /* bellperson's 192 bytes for each partition. BLS12-381 only. */
    MILLRACE_RESULT_PROOF_JSON = 2,   /* snarkjs's proof.json; an array of them for several partitions. */
    MILLRACE_RESULT_PUBLICS = 3,      /* Each partition's public signals, as plain scalars. */
    MILLRACE_RESULT_PUBLICS_JSON = 4, /* snarkjs's public.json; an array of them for several partitions. */
    MILLRACE_RESULT_LOG = 5           /* What the witness source printed. A failed job has it too. */
};

/* A job of polynomials has these two, and an empty log. */
enum {
    MILLRACE_RESULT_COMMITMENTS = 6,     /* Joined, as millrace_commit_polynomials writes them. */
    MILLRACE_RESULT_COMMITMENT_LINES = 7 /* What `millrace commit`, `open` or `blob` prints. */
};

/* What gnark's WriteRawTo writes, for each partition. Only this and the raw form hold a proof's commitments. */
enum { MILLRACE_RESULT_GNARK = 8 };

/* After millrace_wait has seen the job end. The bytes are followed by a NUL, and are good until the handle is freed.
 * `size_bytes` may be null. */
millrace_status millrace_result(millrace_job* job, int kind, const char** bytes, size_t* size_bytes);
/* The job goes on, unless a partition of it can now never be committed. */
void millrace_job_free(millrace_job* job);

/* KZG commitments: jobs on a circuit whose key is a setup */

/* Unlike other scalars here, these are big-endian, as in EIP-4844. They are plain, and below the modulus. They stay
 * yours, must not change during the call, and are not needed after it. */
typedef struct millrace_polynomial {
    const void* scalars;
    size_t length; /* In scalars. */
} millrace_polynomial;

typedef struct millrace_polynomial_options {
    size_t size;
    int64_t priority;
    uint64_t deadline_ms;        /* From now; 0 for none. */
    int64_t check;               /* Asks for the default: each batch's commitments are verified. */
    const char* idempotency_key; /* For millrace_submit_polynomials. */
    int64_t no_check;            /* If set, they are not, and a faulty device can give a wrong commitment. */
    /* The rest asks for proofs, which are always verified. Each polynomial's commitment is then followed by these. */
    const void* open_at; /* A scalar. Gives the value there, and its proof. */
    int64_t cell_proofs; /* For blobs, and not with `open_at`. Gives the versioned hash, and the 128 cells' proofs. */
    int64_t cells;       /* With `cell_proofs`. Gives the 128 cells, of 2,048 bytes each. */
    int64_t blob_proof;  /* With `cell_proofs`. Gives EIP-4844's proof of the blob. */
} millrace_polynomial_options;

/* Commits to up to 2^20 polynomials, and waits, also through a restart of the coordinator. `commitments` has room for
 * `size_bytes`, and gets each in order: 48 compressed bytes on BLS12-381; on BN254 x then y, big-endian, 64 bytes, with
 * zeros for infinity. If the call fails, nothing is written. After MILLRACE_TIMEOUT the job is given up. */
millrace_status millrace_commit_polynomials(millrace_circuit* setup, const millrace_polynomial* polynomials,
                                            size_t count, const millrace_polynomial_options* options,
                                            int64_t timeout_ms, void* commitments, size_t size_bytes);
/* The same as a stored job, for millrace_wait and millrace_result. It costs a copy of the scalars on disk. */
millrace_status millrace_submit_polynomials(millrace_circuit* setup, const millrace_polynomial* polynomials,
                                            size_t count, const millrace_polynomial_options* options,
                                            millrace_job** job);

/* Producers: programs that synthesise by themselves, straight into the cluster's memory */

/* Begins a job. Lease, write and commit each of its partitions, in any order, then wait for it. */
millrace_status millrace_produce(millrace_circuit* circuit, size_t partitions, const millrace_job_options* options,
                                 millrace_job** job);

enum { MILLRACE_VECTOR_WITNESS = 0, MILLRACE_VECTOR_A = 1, MILLRACE_VECTOR_B = 2, MILLRACE_VECTOR_C = 3 };
enum {
    MILLRACE_VECTORS_PACKED = 0, /* Small values take a byte. There is no c: the device multiplies a by b. */
    MILLRACE_VECTORS_PLAIN = 1   /* All four vectors, at 32 bytes a value. */
};

typedef struct millrace_lease_options {
    size_t size;
    int vectors; /* MILLRACE_VECTORS_... */
    int scalars; /* MILLRACE_SCALARS_...: the form of the values that you write. */
} millrace_lease_options;

/* Waits for room for one partition, whose a, b and c have `rows` values each. After MILLRACE_TIMEOUT the request keeps
 * its place: call again with the same arguments. Commit a lease before the same thread waits for another, since the
 * cluster may have room for only one. */
millrace_status millrace_lease_partition(millrace_job* job, size_t partition, uint64_t rows,
                                         const millrace_lease_options* options, int64_t timeout_ms,
                                         millrace_lease** lease);

/* Copies `count` scalars to a vector from index `first` on, packing them if the lease is packed. A long range uses
 * every core. Ranges come in any order, and each value once. */
millrace_status millrace_write(millrace_lease* lease, int vector, uint64_t first, const void* values, uint64_t count);

#define MILLRACE_BLOCK_SCALARS 4096

/* Where to store, in place, the scalars from index `block` * MILLRACE_BLOCK_SCALARS on. Store all `count` of them,
 * zeros too; only a vector's last block is short. The memory is aligned to 32 bytes and is good until the lease ends.
 * Such a block is never packed, and millrace_write may not touch it. `count` may be null. */
millrace_status millrace_block(millrace_lease* lease, int vector, uint64_t block, void** values, size_t* count);

/* Whether the cluster has yet to learn which wires a .params has points for. */
int millrace_lease_needs_densities(const millrace_lease* lease);
/* bellperson's three bitmaps, lowest bit first. `b_input` has publics + 1 bits, and the others a bit for each wire
 * after those. Does nothing if they are not needed. */
millrace_status millrace_write_densities(millrace_lease* lease, const uint64_t* a_aux, const uint64_t* b_input,
                                         const uint64_t* b_aux);

/* For producers whose gnark circuit has commitments. */

enum { MILLRACE_HASH_DEFAULT = 0, MILLRACE_HASH_SOLIDITY = 1 };

/* A commitment's point, for millrace_write_committed_witness alone. */
typedef struct millrace_commitment {
    unsigned char opaque[96];
} millrace_commitment;

/* What the solver's hint needs: a commitment, and the `value` of its wire. `values` holds the `hashed` public values
 * and then the `committed` private ones. `earlier` is how many private values the earlier commitments cover. These
 * scalars are plain and big-endian. The sum is a job of the circuit, whose values reach no disk. It is given up once
 * the descriptor `cancel` is readable or hung up; pass -1 for none. */
millrace_status millrace_commit_wires(millrace_circuit* circuit, int hash, uint64_t earlier, const void* values,
                                      uint64_t hashed, uint64_t committed, int64_t timeout_ms, int cancel,
                                      millrace_commitment* commitment, void* value);

/* Writes the whole witness, in place of millrace_write. `apart` lists the private wires that each commitment covers, in
 * turn, and then each commitment's own wire. The counts must be those of millrace_circuit_info. */
millrace_status millrace_write_committed_witness(millrace_lease* lease, const void* wires, uint64_t wire_count,
                                                 const uint64_t* apart, uint64_t apart_count, int hash,
                                                 const millrace_commitment* commitments);

/* Hands the partition over and frees the lease, whatever it returns. If it fails, so does the job. */
millrace_status millrace_commit(millrace_lease* lease);
/* Frees a lease that was not committed, which fails its job. */
void millrace_lease_free(millrace_lease* lease);

#ifdef __cplusplus
}
#endif

#endif
