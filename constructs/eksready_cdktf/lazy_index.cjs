// Preloaded into jsii's Node.js process. The AWS binding's index requires every submodule, and the binding ships
// another beside it that requires each on first use. This serves the second in place of the first.
const { existsSync } = require("node:fs");

const INDEX = /[\\/]@cdkt[fn][\\/]provider-aws[\\/](.*[\\/])?lib[\\/]index\.js$/;
const load = require.extensions[".js"];

require.extensions[".js"] = (module, filename) => {
  const lazy = INDEX.test(filename) && filename.replace(/index\.js$/, "lazy-index.js");
  if (lazy && existsSync(lazy)) {
    module.exports = require(lazy);
  } else {
    load(module, filename);
  }
};
