// A program written for snarkjs. The test runs it as it is, and again with only its import changed.
import { groth16 } from "snarkjs";
import assert from "node:assert/strict";
import fs from "node:fs";

const [wasm, zkey, wtns] = ["circuit.wasm", "circuit.zkey", "witness.wtns"];
const vkey = JSON.parse(fs.readFileSync("vkey.json", "utf8"));
const bytes = (name) => new Uint8Array(fs.readFileSync(name));

const results = await Promise.all([
  groth16.fullProve({ a: 7, sq: 49n }, wasm, zkey),
  groth16.fullProve({ a: "7", sq: "0x31" }, bytes(wasm), bytes(zkey), undefined),
  groth16.prove(zkey, wtns),
  groth16.prove({ type: "mem", data: bytes(zkey) }, { type: "mem", data: bytes(wtns) }),
]);
for (const { proof, publicSignals } of results) {
  assert.deepEqual(publicSignals, ["343"]);
  assert.deepEqual([proof.protocol, proof.curve], ["groth16", vkey.curve]);
  assert.equal(await groth16.verify(vkey, publicSignals, proof), true);
  assert.equal(await groth16.verify(vkey, [343n], proof), true);
  assert.equal(await groth16.verify(vkey, ["344"], proof), false);
  assert.equal(await groth16.verify(vkey, publicSignals, { ...proof, pi_a: ["1", "1", "1"] }), false);
}
await assert.rejects(groth16.fullProve({ a: 200, sq: 40000 }, wasm, zkey));
await assert.rejects(groth16.fullProve({ a: 7 }, wasm, zkey));
fs.writeFileSync(process.argv[2], JSON.stringify(results[0].proof));
fs.writeFileSync(process.argv[3], JSON.stringify(results[0].publicSignals));
process.exit(0);
