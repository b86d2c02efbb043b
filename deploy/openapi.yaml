openapi: 3.0.3
info:
  title: Millrace
  version: "1"
  description: >
    Groth16 proofs and KZG commitments from a Millrace cluster. Members and error codes may be added; none is removed.
    Times are milliseconds since 1970. docs/http.md has the limits and each error's meaning.
servers:
  - url: http://127.0.0.1:8080
security:
  - token: []
  - {}
paths:
  /v1/prove:
    post:
      operationId: prove
      summary: Prove an input, and answer with the proof. 422 is the input's fault, and 5xx the service's.
      parameters:
        - {name: circuit, in: query, required: true, schema: {type: string}}
        - {name: priority, in: query, schema: {$ref: "#/components/schemas/Priority"}}
        - {name: deadline, in: query, description: A time from now, schema: {type: string, example: 90s}}
        - {name: wait, in: query, description: After this the answer is 409, schema: {type: string, default: 300s}}
        - {name: Idempotency-Key, in: header, schema: {type: string, minLength: 1, maxLength: 1024}}
      requestBody:
        required: true
        description: An input.json or a .wtns, or any other body that /v1/jobs takes for a proof
        content:
          application/json:
            schema: {type: object}
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        "200":
          description: The proof
          content:
            application/json:
              schema:
                type: object
                required: [job, key_sha256, proof, public, log]
                properties:
                  job: {type: string}
                  key_sha256: {type: string}
                  proof:
                    description: snarkjs's proof.json, or a list of them. For other keys, the proof file in hexadecimal.
                    oneOf: [{type: object}, {type: array, items: {type: object}}, {type: string}]
                  public: {type: array, items: {oneOf: [{type: string}, {type: array, items: {type: string}}]}}
                  log: {type: string, description: What the circuit printed}
        default: {$ref: "#/components/responses/Error"}
  /v1/verify:
    post:
      operationId: verify
      summary: Verify a proof
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              properties:
                part:
                  description: The verification key, the public signals and the proof, in this order
                  type: array
                  minItems: 3
                  maxItems: 3
                  items: {type: string, format: binary}
      responses:
        "200":
          description: The verdict
          content:
            application/json:
              schema:
                type: object
                required: [valid, reason]
                properties: {valid: {type: boolean}, reason: {type: string, nullable: true}}
        default: {$ref: "#/components/responses/Error"}
  /v1/circuits/{circuit}/vkey:
    get:
      operationId: getVerificationKey
      summary: A circuit's verification key
      parameters: [{name: circuit, in: path, required: true, schema: {type: string}}]
      responses:
        "200":
          description: snarkjs's verification_key.json
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Error"}
  /v1/jobs:
    post:
      operationId: submitJob
      summary: Queue a job. It is on disk when this answers.
      parameters:
        - {name: circuit, in: query, required: true, schema: {type: string}}
        - {name: priority, in: query, schema: {$ref: "#/components/schemas/Priority"}}
        - {name: deadline, in: query, description: A time from now, schema: {type: string, example: 90s}}
        - name: length
          in: query
          description: For a KZG setup, cuts the body or each part into polynomials of this many scalars
          schema: {type: integer, minimum: 1, maximum: 268435456}
        - name: check
          in: query
          description: For a KZG setup, false trusts the device, and does not verify the commitments
          schema: {type: boolean, default: true}
        - {name: at, in: query, description: "Opens each polynomial here: 0x and 64 hex digits, or decimal", schema: {type: string}}
        - {name: blob, in: query, description: Gives each blob's cell proofs, schema: {type: boolean, default: false}}
        - {name: cells, in: query, description: "With blob, also its cells", schema: {type: boolean, default: false}}
        - {name: blob_proof, in: query, description: "With blob, also EIP-4844's proof", schema: {type: boolean, default: false}}
        - name: Idempotency-Key
          in: header
          description: The same key and content give the same job. Other content gives id_conflict.
          schema: {type: string, minLength: 1, maxLength: 1024}
      requestBody:
        required: true
        description: >
          A .wtns or an input.json, or one in each part, in the order of the partitions. For a KZG setup, the body or
          each part holds 32-byte big-endian scalars, raw or as hex text. For one of Filecoin's circuits, the part named
          request is the request, and the others are its payloads; a PoRep's C1 output may also be the whole body.
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
          application/json:
            schema: {type: object}
          text/plain:
            schema: {type: string}
          multipart/form-data:
            schema:
              type: object
              properties:
                witness: {type: array, minItems: 1, maxItems: 1024, items: {type: string, format: binary}}
                request: {type: object, description: "For Filecoin; docs/filecoin.md has its fields"}
                payload: {type: array, maxItems: 99999, items: {type: string, format: binary}}
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        "200": {$ref: "#/components/responses/Accepted"}
        "429": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listJobs
      summary: Your jobs, the newest first
      parameters:
        - {name: all, in: query, description: Include those that have ended, schema: {type: boolean, default: false}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: before, in: query, description: The `next` of the page before, schema: {type: string}}
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                required: [jobs, next]
                properties:
                  jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
                  next: {type: string, nullable: true}
        default: {$ref: "#/components/responses/Error"}
  /v1/jobs/{job}:
    get:
      operationId: getJob
      summary: A job's state, once it has ended or the wait is over
      parameters: [$ref: "#/components/parameters/job", $ref: "#/components/parameters/wait"]
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Error"}
  /v1/jobs/{job}/cancel:
    post:
      operationId: cancelJob
      summary: Cancel a job, unless it has ended
      parameters: [$ref: "#/components/parameters/job"]
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Error"}
  /v1/jobs/{job}/result:
    get:
      operationId: getResult
      summary: Each partition's proof and public signals, or the commitments. 409 if the job has not ended, and 422 if it failed.
      parameters: [$ref: "#/components/parameters/job", $ref: "#/components/parameters/wait"]
      responses:
        "200":
          description: The job is proved
          content:
            application/json:
              schema: {oneOf: [$ref: "#/components/schemas/Result", $ref: "#/components/schemas/Commitments"]}
        default: {$ref: "#/components/responses/Error"}
  /v1/jobs/{job}/proof:
    get:
      operationId: getProof
      summary: The proof file that `millrace result` writes
      parameters: [$ref: "#/components/parameters/job", $ref: "#/components/parameters/wait"]
      responses:
        "200":
          description: For a .zkey, proof.json, or an array of them. For a .params, 192 bytes a partition. Or gnark's raw proofs.
          content:
            application/json:
              schema: {oneOf: [{type: object}, {type: array, items: {type: object}}]}
            application/octet-stream:
              schema: {type: string, format: binary}
        default: {$ref: "#/components/responses/Error"}
  /v1/jobs/{job}/public:
    get:
      operationId: getPublic
      summary: The public.json that `millrace result` writes
      parameters: [$ref: "#/components/parameters/job", $ref: "#/components/parameters/wait"]
      responses:
        "200":
          description: Decimal strings, or with several partitions an array of them for each
          content:
            application/json:
              schema: {type: array, items: {oneOf: [{type: string}, {type: array, items: {type: string}}]}}
        default: {$ref: "#/components/responses/Error"}
  /v1/circuits:
    get:
      operationId: listCircuits
      summary: The cluster's circuits
      responses:
        "200":
          description: All of them
          content:
            application/json:
              schema:
                type: object
                required: [circuits]
                properties:
                  circuits: {type: array, items: {$ref: "#/components/schemas/Circuit"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/status:
    get:
      operationId: getStatus
      summary: What `millrace status --json` prints. A token must be a monitor's.
      responses:
        "200":
          description: docs/commands.md lists the fields
          content:
            application/json:
              schema:
                type: object
                required: [coordinator, state, workers, devices, nodes, circuits, jobs, segments, memory]
                properties:
                  coordinator: {type: object}
                  state: {type: string, enum: [serving, draining, stopping]}
                  health: {type: string, enum: [healthy, degraded, unavailable]}
                  problems: {type: array, items: {type: object}}
                  ready: {type: boolean}
                  events: {type: array, items: {type: object}}
                  store_error: {type: string, nullable: true}
                  waiting_for: {type: string, nullable: true, description: "What jobs wait for, if the host is the cause"}
                  workers: {type: array, items: {type: object}}
                  devices: {type: array, items: {type: object}}
                  nodes: {type: array, items: {type: object}}
                  circuits: {type: array, items: {$ref: "#/components/schemas/Circuit"}}
                  jobs: {type: object}
                  segments: {type: object}
                  memory: {type: object}
                  farm: {$ref: "#/components/schemas/Farm"}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: getMetrics
      summary: Prometheus metrics. A token must be a monitor's.
      responses:
        "200":
          description: The text format, version 0.0.4
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /health:
    get:
      operationId: getHealth
      summary: Whether to send jobs here
      security: []
      responses:
        "200": {$ref: "#/components/responses/Health"}
        "503": {$ref: "#/components/responses/Error"}
  /ready:
    get:
      operationId: getReadiness
      summary: Like /health, but 503 until every circuit that the configuration declares takes jobs
      security: []
      responses:
        "200": {$ref: "#/components/responses/Health"}
        "503": {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: Required if the cluster has an http_tokens_file}
  parameters:
    job: {name: job, in: path, required: true, schema: {type: string}}
    wait:
      name: wait
      in: query
      description: How long to wait for the job to end, with a unit; at most 300s
      schema: {type: string, example: 30s}
  responses:
    Accepted:
      description: 202 for a new job, and 200 if the Idempotency-Key was known
      headers:
        Location: {description: "The job, relative to this URL", schema: {type: string}}
      content:
        application/json:
          schema: {type: object, required: [job, is_new], properties: {job: {type: string}, is_new: {type: boolean}}}
    Health:
      description: It is not draining, its store and any farm's database work, and it has a worker of each role
      content:
        application/json:
          schema:
            type: object
            required: [state, health, problems]
            properties:
              state: {type: string, enum: [serving]}
              health: {type: string, enum: [healthy, degraded]}
              problems: {type: array, items: {type: string}}
    Job:
      description: The job
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Job"}
    Error:
      description: An error
      headers:
        Retry-After: {description: "Seconds, if the same request may succeed later", schema: {type: integer}}
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {$ref: "#/components/schemas/Error"}}}
  schemas:
    KeyHash: {type: string, nullable: true, description: "The job's key. Null if an older release stored the job."}
    Priority: {type: string, enum: [low, normal, high, critical]}
    Error:
      type: object
      required: [code, message]
      properties:
        code:
          type: string
          enum: [bad_request, unauthorized, forbidden, no_such_route, no_such_circuit, no_such_job, method_not_allowed,
                 too_slow, id_conflict, unfinished, too_large, unsupported_encoding, bad_input, refused, job_failed,
                 cancelled, restarted, queue_full, uploads_busy, headers_too_large, internal, draining, disk_full,
                 too_many_connections, unavailable, unsatisfied, prover_failed]
        message: {type: string, description: For people. Its wording may change.}
    Job:
      type: object
      required: [job, circuit, priority, state, partitions, proved, submitted_ms, deadline_ms, ended_ms, error]
      properties:
        job: {type: string}
        uid: {type: integer, nullable: true, description: Null for a job that came over HTTP}
        token: {type: string, nullable: true, description: A hash of the token's name}
        circuit: {type: string}
        priority: {$ref: "#/components/schemas/Priority"}
        key_sha256: {$ref: "#/components/schemas/KeyHash"}
        state: {type: string, enum: [queued, running, proved, failed, cancelled]}
        partitions: {type: integer}
        proved: {type: integer}
        submitted_ms: {type: integer, format: int64}
        deadline_ms: {type: integer, format: int64, nullable: true}
        ended_ms: {type: integer, format: int64, nullable: true}
        error:
          type: object
          nullable: true
          required: [code, message]
          properties:
            code: {type: string, enum: [bad_input, job_failed, cancelled, restarted]}
            message: {type: string}
    Result:
      type: object
      required: [job, key_format, partitions, log]
      properties:
        job: {type: string}
        key_format: {type: string, enum: [zkey, params, gnark, gnark-0.8]}
        key_sha256: {$ref: "#/components/schemas/KeyHash"}
        log: {type: string, description: What the circuit printed}
        partitions:
          type: array
          items:
            type: object
            required: [proof, public]
            properties:
              proof:
                oneOf:
                  - {type: object, description: "For a .zkey, snarkjs's proof.json"}
                  - {type: string, pattern: "^[0-9a-f]+$", description: "For other keys, bellperson's bytes or gnark's raw proof"}
              public: {type: array, items: {type: string}}
    Commitments:
      type: object
      required: [job, key_format]
      properties:
        results:
          type: array
          description: In place of the commitments, if the job asked for proofs. Every value is 0x and hex digits.
          items:
            type: object
            required: [commitment]
            properties:
              commitment: {type: string}
              value: {type: string}
              proof: {type: string}
              versioned_hash: {type: string}
              cell_proofs: {type: array, items: {type: string}}
              cells: {type: array, items: {type: string}}
        job: {type: string}
        key_format: {type: string, enum: [ptau, blobs]}
        key_sha256: {$ref: "#/components/schemas/KeyHash"}
        commitments:
          type: array
          description: One for each polynomial, in order. 48 compressed bytes on BLS12-381, and x then y on BN254.
          items: {type: string, pattern: "^0x([0-9a-f]{96}|[0-9a-f]{128})$"}
    Circuit:
      type: object
      required: [name, state, curve, wires, publics, domain_size, key_sha256, key_format]
      properties:
        name: {type: string}
        state: {type: string, enum: [loading, ready, evicted, failed]}
        error: {type: string, nullable: true}
        curve: {type: string}
        wires: {type: integer, format: int64}
        publics: {type: integer, format: int64}
        domain_size: {type: integer, format: int64}
        points: {type: integer, format: int64, nullable: true, description: "Of a KZG setup, whose other counts are 0"}
        key_sha256: {type: string}
        has_r1cs: {type: boolean}
        priority: {$ref: "#/components/schemas/Priority"}
        key_format: {type: string, enum: [zkey, params, ptau, blobs, gnark, gnark-0.8]}
        witness_source: {type: string, nullable: true, enum: [wasm, program, null]}
        filecoin: {type: string, nullable: true, example: porep-32g, description: Which of Filecoin's circuits it is}
        changed_files: {type: array, items: {type: string}, description: The originals that have changed since it was added}
    Farm:
      type: object
      nullable: true
      description: Null for a host on its own. About a second old.
      required: [host, error, unfinished_jobs, unfinished_partitions, hosts]
      properties:
        host: {type: string, description: The id of the host that answers}
        error: {type: string, nullable: true, description: "Why the database does not answer. The rest is as it last did."}
        unfinished_jobs: {type: integer, format: int64}
        unfinished_partitions: {type: integer, format: int64}
        proved_jobs: {type: integer, format: int64}
        failed_jobs: {type: integer, format: int64}
        hosts:
          type: array
          description: Empty until the database first answers
          items:
            type: object
            required: [id, name, version, state, silent_ms, devices, circuits, claimed, proved]
            properties:
              id: {type: string}
              name: {type: string}
              version: {type: string}
              state: {type: string, enum: [serving, draining, stopping, stopped, lost]}
              silent_ms: {type: integer, format: int64}
              devices: {type: array, items: {type: string}}
              circuits: {type: array, items: {type: string}}
              claimed: {type: integer, description: Partitions in hand}
              proved: {type: integer, format: int64, description: Partitions since its coordinator started}
