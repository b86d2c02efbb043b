// Takes files in threes (verification key, public signals, proof) and prints snarkjs's verdict on each proof, a line each.
// A job of several partitions has an array of proofs.
const fs = require("fs");
const snarkjs = require("snarkjs");

(async () => {
  const files = process.argv.slice(2).map((path) => JSON.parse(fs.readFileSync(path)));
  while (files.length > 0) {
    const [key, signals, proofs] = files.splice(0, 3);
    const claims = Array.isArray(proofs) ? proofs.map((proof, index) => [signals[index], proof]) : [[signals, proofs]];
    for (const claim of claims) console.log(await snarkjs.groth16.verify(key, ...claim));
  }
  process.exit(0);
})();
