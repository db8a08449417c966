const { recommended } = require("@eslint/js").configs;

// tsc already checks that every name is defined, and knows the browser's.
module.exports = [recommended, { rules: { "no-undef": "off", eqeqeq: "error" } }];
