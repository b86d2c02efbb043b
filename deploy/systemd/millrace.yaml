# The configuration of millrace.target. share/doc/millrace/millrace.example.yaml shows every key.
# After a change, run `millrace config check --config THIS_FILE`, then reload or restart.

# On a host with GPUs, this makes the cluster wait for them at boot instead of proving on the CPU.
# backend: cuda

client_group: millrace-client
admin_group: millrace-admin

# Circuits to keep loaded. `millrace config reload` switches to changed files with no gap.
# circuits:
#   main:
#     key: /srv/millrace/circuit.zkey
#     wasm: /srv/millrace/circuit.wasm

# What each user or token may ask for.
# limits:
#   default: {priority: high, queued_partitions: 10000}

# This serves Curio in place of cuzk. Curio's user must be in millrace-client.
# grpc_listen: unix:///run/millrace/cuzk.sock
