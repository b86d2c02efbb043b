"use strict";
// Proves through a cluster's HTTP API.

const { createHash, randomUUID } = require("node:crypto");
const fs = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");

const { fitsKey, jsonOf, pathOrBytes } = require("./arguments.js");
const { MillraceError } = require("./error.js");

/** @import * as Api from "millrace" */

const MAX_TRIES = 8;
/** Shorter than the minute after which proxies usually give up. */
const WAIT = "wait=50s";

/** @type {Map<string, {stamp: string, hash: string}>} */
const hashOfPath = new Map();

/** @param {string | Uint8Array} key @returns {Promise<string>} */
async function sha256Of(key) {
  const digest = createHash("sha256");
  if (typeof key !== "string") return digest.update(key).digest("hex");
  const { ino, size, ctimeMs } = await fs.promises.stat(key);
  const stamp = `${ino} ${size} ${ctimeMs}`;
  const known = hashOfPath.get(key);
  if (known?.stamp === stamp) return known.hash;
  for await (const chunk of fs.createReadStream(key)) digest.update(chunk);
  const hash = digest.digest("hex");
  hashOfPath.set(key, { stamp, hash });
  return hash;
}

class Service {
  /** @param {string | URL} url @param {string | undefined} token */
  constructor(url, token) {
    this.base = new URL("v1/", String(url).replace(/\/?$/, "/"));
    /** @type {Record<string, string>} */
    this.headers = token ? { Authorization: `Bearer ${token}` } : {};
  }

  /** @param {Api.CircuitSignals} input @param {Api.ZKArtifact} zkey @returns {Promise<Api.Proved>} */
  async fullProve(input, zkey) {
    return this.#prove(pathOrBytes(zkey), jsonOf(input), true);
  }

  /** @param {Api.ZKArtifact} zkey @param {Api.ZKArtifact} witness @returns {Promise<Api.Proved>} */
  async prove(zkey, witness) {
    const given = pathOrBytes(witness);
    return this.#prove(pathOrBytes(zkey), typeof given === "string" ? await fs.promises.readFile(given) : given, false);
  }

  /** @param {object} vkey @param {unknown[]} publicSignals @param {object} proof @returns {Promise<boolean>} */
  async verify(vkey, publicSignals, proof) {
    if (!fitsKey(vkey, publicSignals, proof)) return false;
    const body = new FormData();
    for (const part of [vkey, publicSignals, proof]) body.append("part", jsonOf(part));
    return (await this.#ask("verify", body)).valid;
  }

  /**
   * @param {string | Uint8Array} key @param {string | Uint8Array} body @param {boolean} needsModule
   * @returns {Promise<Api.Proved>}
   */
  async #prove(key, body, needsModule) {
    const isName = typeof key === "string" && !fs.existsSync(key);
    const hash = isName ? undefined : await sha256Of(key);
    const circuit = hash ? await this.#circuitWith(hash, needsModule) : String(key);
    const answer = await this.#ask(`prove?circuit=${encodeURIComponent(circuit)}&${WAIT}`, body);
    if (hash && answer.key_sha256 !== hash)
      throw new MillraceError("no_such_circuit", `the service has just given the circuit ${circuit} another key`);
    process.stdout.write(answer.log);
    return { proof: answer.proof, publicSignals: answer.public };
  }

  /** @param {string} hash @param {boolean} needsModule @returns {Promise<string>} */
  async #circuitWith(hash, needsModule) {
    /** @type {{name: string, key_sha256: string, witness_source: string | null}[]} */
    const circuits = (await this.#ask("circuits")).circuits;
    const names = circuits.filter((each) => each.key_sha256 === hash && (each.witness_source || !needsModule)).map((each) => each.name);
    if (names.length > 1 && needsModule)
      throw new MillraceError("no_such_circuit", `${names.join(" and ")} have this key, and their .wasm files may differ. Give a name as the key`);
    if (names.length > 0) return names[0];
    throw new MillraceError(
      "no_such_circuit",
      `${this.base.origin} has no circuit with the key ${hash}${needsModule ? " and a .wasm" : ""}. Add one with \`millrace circuit add\``,
    );
  }

  /**
   * Repeats the request while the service is away or busy. All tries have one Idempotency-Key, and so one job.
   * @param {string} route @param {string | Uint8Array | FormData} [body] @returns {Promise<any>}
   */
  async #ask(route, body) {
    const headers = { ...this.headers, "Idempotency-Key": randomUUID() };
    for (let tries = 1; ; ) {
      const { status, answer } = await this.#send(route, { method: body ? "POST" : "GET", headers, body });
      if (status === 200) return answer;
      const isUnfinished = answer.error.code === "unfinished";
      const mayPass = status === 429 || (status >= 502 && status <= 504);
      if (!isUnfinished && (!mayPass || ++tries > MAX_TRIES)) throw new MillraceError(answer.error.code, answer.error.message);
      await sleep(50 * 2 ** tries);
    }
  }

  /** @param {string} route @param {RequestInit} request @returns {Promise<{status: number, answer: any}>} */
  async #send(route, request) {
    /** @param {number} status @param {string} why */
    const failure = (status, why) => ({
      status,
      answer: { error: { code: "unavailable", message: `${this.base.origin} ${why}` } },
    });
    try {
      const response = await fetch(new URL(route, this.base), request);
      /** @type {any} */
      const answer = response.headers.get("Content-Type")?.startsWith("application/json") && (await response.json());
      if (answer && (response.ok || answer.error?.code)) return { status: response.status, answer };
      await response.body?.cancel().catch(() => {});
      return failure(response.ok ? 500 : response.status, `answered ${response.status}, and not as Millrace does`);
    } catch (error) {
      return failure(503, `did not answer: ${/** @type {Error} */ (error).cause ?? "the request could not be sent"}`);
    }
  }
}

module.exports = { Service };
