"use strict";
// Proves with the programs on this host. Inputs and witnesses travel through pipes, and reach no disk.

const { spawn } = require("node:child_process");
const fs = require("node:fs/promises");
const os = require("node:os");
const path = require("node:path");
const { buffer, text } = require("node:stream/consumers");
const { once } = require("node:events");

const { fitsKey, jsonOf, pathOrBytes } = require("./arguments.js");
const { MillraceError } = require("./error.js");

/** @import * as Api from "millrace" */

/**
 * @param {string} program @param {string[]} words @param {string | Uint8Array} [input]
 * @returns {Promise<{status: number | null, output: Buffer, errors: string}>}
 */
async function run(program, words, input) {
  const child = spawn(path.join(process.env.MILLRACE_BIN_DIR ?? "", program), words);
  // A program that fails early does not read its input, and its own message says more.
  child.stdin.on("error", () => {}).end(input);
  try {
    const [[status], output, errors] = await Promise.all([once(child, "close"), buffer(child.stdout), text(child.stderr)]);
    return { status, output, errors };
  } catch (error) {
    throw new MillraceError("unavailable", `cannot run ${program}. Install Millrace, or set MILLRACE_URL: ${error}`);
  }
}

/**
 * Only the error's own line is kept, since what a circuit logs before it may be secret.
 * @param {{status: number | null, errors: string}} outcome @param {string[]} callers the files that the caller's data is in
 * @returns {MillraceError}
 */
function errorOf({ status, errors }, callers) {
  const message = errors.match(/^error: .*/gm)?.at(-1)?.slice("error: ".length) ?? "the program was killed";
  // Status 1 also stands for a host that lacks memory.
  if (status === 1 && /fails an assert|does not satisfy/.test(message)) return new MillraceError("unsatisfied", message);
  const isCallers = status === 2 && callers.some((name) => message.includes(name));
  return new MillraceError(isCallers ? "bad_input" : "prover_failed", message);
}

/**
 * Calls `use` with an absolute path for each file, none of which may be a secret.
 * @template T
 * @param {Record<string, string | Uint8Array>} files @param {(paths: string[]) => Promise<T>} use
 * @returns {Promise<T>}
 */
async function withPaths(files, use) {
  let folder;
  try {
    const paths = [];
    for (const [name, file] of Object.entries(files)) {
      if (typeof file === "string") {
        paths.push(path.resolve(file));
        continue;
      }
      folder ??= await fs.mkdtemp(path.join(os.tmpdir(), "millrace-"));
      paths.push(path.join(folder, name));
      await fs.writeFile(path.join(folder, name), file);
    }
    return await use(paths);
  } finally {
    if (folder) await fs.rm(folder, { recursive: true });
  }
}

/** @type {Api.Groth16["prove"]} */
async function prove(zkey, witness) {
  const given = pathOrBytes(witness);
  const [source, input] = typeof given === "string" ? [path.resolve(given)] : ["/dev/stdin", given];
  const outcome = await withPaths({ "circuit.zkey": pathOrBytes(zkey) }, ([key]) =>
    run("millrace", ["prove", `--circuit=${path.basename(key)}`, key, source, "-", "-"], input),
  );
  if (outcome.status !== 0) throw errorOf(outcome, [source]);
  const [proof, publics] = outcome.output.toString().split(/(?<=\})/);
  return { proof: JSON.parse(proof), publicSignals: JSON.parse(publics) };
}

/** @type {Api.Groth16["fullProve"]} */
async function fullProve(input, wasm, zkey) {
  const outcome = await withPaths({ "circuit.wasm": pathOrBytes(wasm) }, ([module]) =>
    run("millrace", ["witness", module, "/dev/stdin", "-"], jsonOf(input)),
  );
  // What the circuit logs, where snarkjs prints it.
  process.stdout.write(outcome.status === 0 ? outcome.errors : outcome.errors.replace(/^error: .*\n$/m, ""));
  if (outcome.status !== 0) throw errorOf(outcome, ["/dev/stdin"]);
  return prove(zkey, outcome.output).catch((error) => {
    if (error.code !== "unsatisfied" && !error.message.includes("/dev/stdin")) throw error;
    throw new MillraceError("prover_failed", "the .wasm's own witness does not fit the key, so the two may not belong together");
  });
}

/** @type {Api.Groth16["verify"]} */
async function verify(vkey, publicSignals, proof) {
  if (!fitsKey(vkey, publicSignals, proof)) return false;
  const [key, publics, points] = [vkey, publicSignals, proof].map((value) => Buffer.from(jsonOf(value)));
  const outcome = await withPaths({ "vkey.json": key, "public.json": publics, "proof.json": points }, (paths) =>
    run("millrace", ["verify", ...paths]),
  );
  if (outcome.status !== 0 && outcome.status !== 1) throw errorOf(outcome, [".json"]);
  return outcome.status === 0;
}

module.exports = { fullProve, prove, verify };
