"use strict";
// Turns snarkjs's arguments into paths, bytes and text.

const { MillraceError } = require("./error.js");

/** @param {import("millrace").ZKArtifact} file @returns {string | Uint8Array} */
function pathOrBytes(file) {
  const found = typeof file === "string" || file instanceof Uint8Array ? file : (file?.data ?? file?.fileName);
  if (typeof found === "string" || found instanceof Uint8Array) return found;
  throw new MillraceError("bad_input", "a file must be a path, a Uint8Array, or an object with `data` or `fileName`");
}

/**
 * JSON in which any big number is a decimal string, and a Buffer or a typed array is a list.
 * @param {unknown} value @returns {string}
 */
function jsonOf(value) {
  return JSON.stringify(value, function (name, converted) {
    const given = this[name];
    if (ArrayBuffer.isView(given)) return Array.from(/** @type {Uint8Array} */ (given));
    // A library's big number may write hexadecimal without its 0x as JSON, but gives decimal as a string.
    const text = !Array.isArray(given) && typeof given?.toString === "function" ? given.toString() : "";
    return ["bigint", "object"].includes(typeof given) && /^-?\d+$/.test(text) ? text : converted;
  });
}

/**
 * False if no proof could hold for so many signals. Millrace's own files may list several proofs, but snarkjs's
 * callers expect one, and might take a list of signals for a signal.
 * @param {object} vkey @param {unknown[]} publicSignals @param {object} proof @returns {boolean}
 */
function fitsKey(vkey, publicSignals, proof) {
  if (Array.isArray(proof) || !Array.isArray(publicSignals) || publicSignals.some(Array.isArray))
    throw new MillraceError("bad_input", "verify takes one proof, and a flat list of its public signals");
  // Any other fault of the key is left to the verifier, which names it.
  const { IC, nPublic } = Object(vkey);
  return IC?.length !== nPublic + 1 || nPublic === publicSignals.length;
}

module.exports = { pathOrBytes, jsonOf, fitsKey };
