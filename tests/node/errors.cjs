// What only this package promises: codes that say whose fault an error is.
const assert = require("node:assert/strict");
const { groth16, connect, MillraceError } = require("millrace");

async function main() {
  const fails = (code, promise) => assert.rejects(promise, (error) => error instanceof MillraceError && error.code === code);
  await fails("unsatisfied", groth16.fullProve({ a: 200, sq: 40000 }, "circuit.wasm", "circuit.zkey"));
  await fails("bad_input", groth16.fullProve({ a: 1.5, sq: 1 }, "circuit.wasm", "circuit.zkey"));
  await fails("bad_input", groth16.prove("circuit.zkey", 7));
  const wrong = require("node:fs").readFileSync("witness.wtns");
  wrong[wrong.length - 32] ^= 1;
  await fails("unsatisfied", groth16.prove("circuit.zkey", wrong));

  // bn.js is such a number.
  const big = (value) => ({ toJSON: () => value.toString(16), toString: () => value.toString() });
  const { proof, publicSignals } = await groth16.fullProve({ a: big(16), sq: big(256) }, "circuit.wasm", "circuit.zkey");
  assert.deepEqual(publicSignals, ["4096"]);
  const vkey = require("./vkey.json");
  await fails("bad_input", groth16.verify(vkey, [publicSignals], [proof]));
  assert.equal(await groth16.verify(vkey, [], proof), false);
  for (const broken of [null, { IC: [] }]) await fails("bad_input", groth16.verify(broken, publicSignals, proof));
  await assert.rejects(groth16.fullProve({ a: 201, sq: 1 }, "circuit.wasm", "circuit.zkey"), ({ message }) => !message.includes("a is"));

  const { MILLRACE_URL: url, MILLRACE_TOKEN: token } = process.env;
  if (!url) {
    await fails("prover_failed", groth16.prove("absent.zkey", "witness.wtns"));
    process.env.MILLRACE_BIN_DIR = "/nonexistent";
    return fails("unavailable", groth16.prove("circuit.zkey", "witness.wtns"));
  }
  const byName = await connect(url, { token }).groth16.fullProve({ a: 2, sq: 4 }, "", "main");
  assert.deepEqual(byName.publicSignals, ["8"]);
  await fails("unauthorized", connect(url).groth16.prove("main", "witness.wtns"));
  await fails("no_such_circuit", groth16.prove(Buffer.from("another key"), "witness.wtns"));
}
main();
