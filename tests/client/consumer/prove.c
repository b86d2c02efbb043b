/* Usage: prove KEY WITNESS. Prints proof.json. */
#include <millrace/millrace.h>
#include <millrace/supraseal.h>
#include <stdio.h>

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const millrace_connect_options options = {.size = sizeof options, .allow_private = 1};
    const millrace_input key = {.name = argv[1]}, witness = {.name = argv[2]};
    millrace_cluster* cluster = NULL;
    millrace_circuit* circuit = NULL;
    millrace_job* job = NULL;
    const char* proof = NULL;

    const int failed = millrace_connect(&options, &cluster) ||
                       millrace_find_circuit(cluster, &key, MILLRACE_FOREVER, &circuit) ||
                       millrace_submit(circuit, &witness, 1, NULL, &job) || millrace_wait(job, MILLRACE_FOREVER) ||
                       millrace_result(job, MILLRACE_RESULT_PROOF_JSON, &proof, NULL);
    fputs(failed ? millrace_last_error() : proof, failed ? stderr : stdout);

    millrace_cluster_free(cluster);
    millrace_circuit_free(circuit);
    millrace_job_free(job);
    return failed;
}
