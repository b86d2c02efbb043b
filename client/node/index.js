"use strict";

const { MillraceError } = require("./lib/error.js");
const local = require("./lib/local.js");
const { Service } = require("./lib/service.js");

/** @import * as Api from "millrace" */

/** @type {typeof Api.connect} */
function connect(url, { token } = {}) {
  const service = new Service(url, token);
  return {
    groth16: {
      fullProve: (input, _wasm, zkey) => service.fullProve(input, zkey),
      prove: (zkey, witness) => service.prove(zkey, witness),
      verify: (vkey, publicSignals, proof) => service.verify(vkey, publicSignals, proof),
    },
  };
}

/**
 * The environment is read at each call, since a program may load its .env file after its imports.
 * @returns {Api.Groth16}
 */
function chosen() {
  const { MILLRACE_URL: url, MILLRACE_TOKEN: token } = process.env;
  return url ? connect(url, { token }).groth16 : local;
}

/** @type {Api.Groth16} */
const groth16 = {
  fullProve: async (input, wasm, zkey) => chosen().fullProve(input, wasm, zkey),
  prove: async (zkey, witness) => chosen().prove(zkey, witness),
  verify: async (vkey, publicSignals, proof) => chosen().verify(vkey, publicSignals, proof),
};

module.exports = { groth16, connect, MillraceError };
