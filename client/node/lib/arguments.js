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
 * JSON in which a BigInt is a decimal string, and a Buffer or a typed array is a list.
 * @param {unknown} value @returns {string}
 */
function jsonOf(value) {
  return JSON.stringify(value, function (name, converted) {
    const given = this[name];
    if (ArrayBuffer.isView(given)) return Array.from(/** @type {Uint8Array} */ (given));
    return typeof given === "bigint" ? given.toString() : converted;
  });
}

module.exports = { pathOrBytes, jsonOf };
