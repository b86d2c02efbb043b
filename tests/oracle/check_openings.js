// Usage: check_openings.js SETUP.ptau FILE LENGTH Z LINES
// Prints whether ffjavascript agrees with each line of `millrace open`: the value, and the pairing.
const fs = require("fs");
const { readBinFile, readBigInt, readSection, startReadUniqueSection, endReadSection } = require("@iden3/binfileutils");
const { getCurveFromQ } = require("ffjavascript");

function decode({ G1, F1, name, q }, text) {
  const number = BigInt(text);
  if (name === "bn128") return number === 0n ? G1.zero : G1.fromObject([number >> 256n, BigInt.asUintN(256, number), 1n]);
  if (number & (1n << 382n)) return G1.zero;
  const x = F1.e(BigInt.asUintN(381, number));
  const y = F1.toObject(F1.sqrt(F1.add(F1.mul(F1.square(x), x), F1.e(4))));
  return G1.fromObject([F1.toObject(x), 2n * y > q === Boolean(number & (1n << 381n)) ? y : q - y, 1n]);
}

(async () => {
  const [setupPath, path, length, point, linesPath] = process.argv.slice(2);
  const { fd, sections } = await readBinFile(setupPath, "ptau", 1);
  await startReadUniqueSection(fd, sections, 1);
  const curve = await getCurveFromQ(await readBigInt(fd, await fd.readULE32()), true);
  await endReadSection(fd, true);
  const { G1, G2, r } = curve;
  const tau = await readSection(fd, sections, 3, 4 * curve.F1.n8, 4 * curve.F1.n8);

  const z = BigInt(point);
  const scalars = fs.readFileSync(path, "hex").match(/.{64}/g).map((digits) => BigInt("0x" + digits));
  for (const line of fs.readFileSync(linesPath, "utf8").trim().split("\n")) {
    const { commitment, value, proof } = JSON.parse(line);
    const y = scalars.splice(0, Number(length)).reduceRight((sum, each) => (sum * z + each) % r);
    const left = G1.sub(decode(curve, commitment), G1.timesScalar(G1.g, y));
    const holds = await curve.pairingEq(G1.neg(left), G2.g, decode(curve, proof), G2.sub(tau, G2.timesScalar(G2.g, z)));
    console.log(holds && y === BigInt(value));
  }
  await fd.close();
  await curve.terminate();
})();
