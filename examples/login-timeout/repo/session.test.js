const assert = require("node:assert");
const test = require("node:test");
const { timedOut } = require("./session.js");

test("a login lasts thirty minutes", () => {
  assert.equal(timedOut(0, 29 * 60_000), false);
  assert.equal(timedOut(0, 31 * 60_000), true);
});
