// Usage: commit.js SETUP.ptau FILE [LENGTH]
// Prints ffjavascript's KZG commitments to a file of raw scalars, as `millrace commit` prints its own.
const fs = require("fs");
const { readBinFile, readBigInt, readSection, startReadUniqueSection, endReadSection } = require("@iden3/binfileutils");
const { getCurveFromQ } = require("ffjavascript");

function encode(curve, point) {
  const { G1, F1 } = curve;
  const [x, y] = G1.isZero(point) ? [0n, 0n] : G1.toObject(G1.toAffine(point));
  const digits = (value) => value.toString(16).padStart(2 * F1.n8, "0");
  if (curve.name === "bn128") return digits(x) + digits(y);
  const flags = 4n | (G1.isZero(point) ? 2n : 0n) | (2n * y > curve.q ? 1n : 0n);
  return digits(x | (flags << 381n));
}

(async () => {
  const [setupPath, path, length] = process.argv.slice(2);
  const { fd, sections } = await readBinFile(setupPath, "ptau", 1);
  await startReadUniqueSection(fd, sections, 1);
  const curve = await getCurveFromQ(await readBigInt(fd, await fd.readULE32()), true);
  await endReadSection(fd, true);

  const scalars = fs.readFileSync(path);
  for (let at = 0; at < scalars.length; at += 32) scalars.subarray(at, at + 32).reverse();
  const count = length ? Number(length) : scalars.length / 32;
  const bases = await readSection(fd, sections, 2, 0, count * 2 * curve.F1.n8);
  for (let at = 0; at < scalars.length; at += 32 * count) {
    const sum = await curve.G1.multiExpAffine(bases, Uint8Array.from(scalars.subarray(at, at + 32 * count)));
    console.log("0x" + encode(curve, sum));
  }
  await fd.close();
  await curve.terminate();
})();
