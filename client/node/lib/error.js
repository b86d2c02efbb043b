"use strict";

class MillraceError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.name = "MillraceError";
    this.code = code;
  }
}

module.exports = { MillraceError };
