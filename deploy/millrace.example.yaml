# Millrace's configuration. Every key is optional, and is shown here with its default.
# Name the file with --config or MILLRACE_CONFIG. docs/configuration.md has the details.

# auto, cuda or cpu. auto takes the GPUs, or the CPU if there is none.
backend: auto

# GPU workers on each GPU; with the CPU back end, in all. Each holds its own copy of every key.
workers_per_device: 1

# Synthesis processes. auto is one for each core that GPU workers leave, and a spare on each node for critical work.
synth_workers: auto

# How many syntheses run at once on each node. auto paces them to what the devices take.
synthesis_slots: auto

# Whether `up` binds its processes and their memory to NUMA nodes. `millrace doctor` shows the plan.
placement: true

# Whether to use huge pages where the host offers them.
huge_pages: true

# Whether `up` writes TIMELINE lines to its log, for `millrace timeline`.
timeline: true

# Threads in each process. auto is one for each CPU that the process may run on, less where many processes share them.
threads: auto

# Host memory for segments, matrices, streamed keys and the CPU back end's keys, such as 64 GiB.
# auto is nine tenths of what the host, or its cgroup, has available at the start.
memory_budget: auto

# Whether workers make a resident key's proofs faster with tables in spare memory, and with derived keys on disk.
precompute: true

# The size of every shared-memory segment. auto is 16 MiB; `prove` fits it to the key.
segment_size: auto

# packed or plain. plain moves a, b, c and the witness at 32 bytes an element.
vectors: packed

# The folder of Filecoin's v28-*.params, as an absolute path. Jobs may then name circuits such as porep-32g.
filecoin_params: none

# false leaves segments pageable, as a baseline for measuring uploads.
pin_segments: true

# A GPU has hung if a partition takes this long, and as long again for each 4 GiB of its key.
device_timeout_seconds: 60

# The most memory that a circuit's .wasm or witness program may take for one witness.
witness_memory: 4 GiB

# A .wasm or witness program that takes this long for one witness is stopped, and its job fails.
witness_timeout_seconds: 600

# Jobs are refused while this many partitions are unproved.
max_queued_partitions: 1000000

# How long a result is kept after its job ends.
keep_results: 7d

# When a stopped or hung worker with work in hand is killed, and how long SIGTERM waits for the partitions in flight.
stall_timeout_seconds: 30
stop_timeout_seconds: 60

# sqlite, or the URL of a database that a farm's hosts share, with no password in it: see docs/farm.md. For example,
# postgresql://millrace@db.example/millrace?sslrootcert=/etc/millrace/ca.pem&passfile=/etc/millrace/pgpass
store: sqlite

# The key that encrypts a farm's inputs: the same on every host, with mode 0600. A host that connects over TCP needs it.
# Make it with `openssl rand -hex 32`.
farm_key_file: none

# In a farm, what `status` calls this host. auto is the kernel's name for it.
host_name: auto

# In a farm, how long this host may be silent before others take its partitions.
claim_timeout_seconds: 30

# Groups whose members may submit jobs, and may also run the cluster.
client_group: none
admin_group: none

# A port on loopback, or HOST:PORT, which needs tokens.
http_listen: off
http_tokens_file: none
http_max_upload: 1 GiB
http_max_connections: 256
http_timeout_seconds: 30

# cuzk's service, for Curio: unix:///run/millrace/cuzk.sock; or HOST:PORT, which needs a list of addresses and networks.
grpc_listen: off
grpc_allow: none

# Circuits to keep loaded, as `circuit add` would. Paths start from this file's folder.
circuits:
#  main:
#    key: circuit.zkey
#    wasm: circuit.wasm    # also r1cs, witness_program, filecoin and priority

# The highest priority, and the most unproved partitions, that each user may have.
limits:
#  default: {priority: high, queued_partitions: 10000}
#  user curio: {priority: critical}
#  token shop: {queued_partitions: 50000}
