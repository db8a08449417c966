const { recommended } = require("@eslint/js").configs;

// The page's scripts share one scope. tsc checks that every name in it is defined.
module.exports = [
  recommended,
  {
    languageOptions: { sourceType: "script" },
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }], eqeqeq: "error" },
  },
];
