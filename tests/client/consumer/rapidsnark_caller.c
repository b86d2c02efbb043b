/* Uses every call of rapidsnark's headers, and nothing of Millrace's. Exits with the code of a call that fails.
 * Usage: rapidsnark_caller KEY WITNESS PROOF PUBLIC [again]
 * With "again" it then stops itself, and proves once more each time that it is continued. */
#define _POSIX_C_SOURCE 200809L
#include <prover.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <verifier.h>

typedef unsigned long long Size;

static char error[512], proof[2048], publics[1 << 16];
static char *key, *witness;
static Size key_bytes, witness_bytes, proof_bytes, publics_bytes;
static void* prover;

static void check(int code) {
    if (code == PROVER_OK) return;
    fprintf(stderr, "%s\n", error);
    exit(code);
}

static void expect(int condition, const char* what) {
    if (condition) return;
    fprintf(stderr, "expected %s\n", what);
    exit(100);
}

static char* read_whole(const char* path, Size* size) {
    FILE* file = fopen(path, "rb");
    expect(file != NULL && fseek(file, 0, SEEK_END) == 0, path);
    *size = (Size)ftell(file);
    rewind(file);
    char* bytes = malloc(*size);
    expect(bytes != NULL && fread(bytes, 1, *size, file) == *size && fclose(file) == 0, path);
    return bytes;
}

static void write_whole(const char* path, const char* text) {
    FILE* file = fopen(path, "w");
    expect(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0, path);
}

static void reset_sizes(void) {
    groth16_proof_size(&proof_bytes);
    check(groth16_public_size_for_zkey_buf(key, key_bytes, &publics_bytes, error, sizeof error));
    expect(publics_bytes <= sizeof publics, "fewer public signals");
}

static int prove(void) {
    return groth16_prover_prove(prover, witness, witness_bytes, proof, &proof_bytes, publics, &publics_bytes, error,
                                sizeof error);
}

static void* create(void* path) {
    check(groth16_prover_create_zkey_file(&prover, path, error, sizeof error));
    return NULL;
}

typedef void (*Handler)(int);

static Handler handler_of(int number) {
    struct sigaction action;
    expect(sigaction(number, NULL, &action) == 0, "a signal's action");
    return action.sa_handler;
}

int main(int argc, char** argv) {
    expect(argc >= 5, "four paths");
    const Handler on_bus_error = handler_of(SIGBUS), on_broken_pipe = handler_of(SIGPIPE);
    key = read_whole(argv[1], &key_bytes);
    witness = read_whole(argv[2], &witness_bytes);
    Size by_file = 0;
    check(groth16_public_size_for_zkey_file(argv[1], &by_file, error, sizeof error));
    reset_sizes();
    expect(by_file == publics_bytes, "one size from a file and from a buffer");

    pthread_t thread;
    expect(pthread_create(&thread, NULL, create, argv[1]) == 0 && pthread_join(thread, NULL) == 0, "a thread");
    check(prove());
    expect(proof_bytes == strlen(proof) && publics_bytes == strlen(publics), "lengths without the NUL");
    const Size publics_length = publics_bytes;
    reset_sizes();
    publics_bytes = publics_length;
    expect(prove() == PROVER_ERROR_SHORT_BUFFER && publics_bytes == publics_length + 1, "room for the NUL");
    groth16_prover_destroy(prover);

    for (int repeat = 0; repeat < 2; ++repeat) {
        reset_sizes();
        check(groth16_prover(key, key_bytes, witness, witness_bytes, proof, &proof_bytes, publics, &publics_bytes,
                             error, sizeof error));
    }
    reset_sizes();
    check(groth16_prover_zkey_file(argv[1], witness, witness_bytes, proof, &proof_bytes, publics, &publics_bytes, error,
                                   sizeof error));

    check(groth16_prover_create(&prover, key, key_bytes, error, sizeof error));
    do {
        reset_sizes();
        check(prove());
        write_whole(argv[3], proof);
        write_whole(argv[4], publics);
    } while (argc > 5 && raise(SIGSTOP) == 0);
    groth16_prover_destroy(prover);

    if (getenv("VERIFICATION_KEY") != NULL) {
        const char* verification_key = getenv("VERIFICATION_KEY");
        expect(groth16_verify(proof, publics, verification_key, error, sizeof error) == VERIFIER_VALID_PROOF, "a valid proof");
        expect(groth16_verify(proof, "[\"1\"]", verification_key, error, sizeof error) == VERIFIER_INVALID_PROOF, "an invalid proof");
        expect(groth16_verify("{", publics, verification_key, error, sizeof error) == VERIFIER_ERROR && strstr(error, "the proof") != NULL, "an error");
        puts("verified");
    }
    expect(handler_of(SIGBUS) == on_bus_error && handler_of(SIGPIPE) == on_broken_pipe, "signals left alone");
    return 0;
}
