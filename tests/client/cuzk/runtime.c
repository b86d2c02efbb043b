/* Stands for libcudart, and counts the calls that reach it. */
#include <stdlib.h>

static int calls;

int runtime_calls(void) { return calls; }

int cudaHostAlloc(void** memory, size_t size, unsigned flags) {
    ++calls;
    return flags != 1 ? 1 : posix_memalign(memory, 4096, size) != 0 ? 2 : 0;
}

int cudaFreeHost(void* memory) {
    ++calls;
    free(memory);
    return 0;
}
