"use strict";

// tsc finds undefined names, and knows Node.js's own.
module.exports = [
  require("@eslint/js").configs.recommended,
  { languageOptions: { sourceType: "commonjs" }, rules: { "no-undef": "off" } },
];
