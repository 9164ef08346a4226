// The suite in real browsers, with no bundler: on a plain host, and on one with the isolation headers.

import assert from "node:assert/strict";
import { test } from "node:test";
import { BROWSERS, launch, open } from "./support/browsers.js";
import { freshProject } from "./support/project.js";
import { serveSuite } from "./support/routes.js";

const project = await freshProject(["suite"]);

for (const host of BROWSERS) {
  for (const backend of ["isolated", "shared"]) {
    test(`${host}, ${backend}`, async (t) => {
      const server = await serveSuite(project, backend === "shared");
      t.after(() => server.close());
      const browser = await launch(host);
      t.after(() => browser.close());
      const page = await open(browser, server.url);
      const where = { host, backend, server: server.url };
      const call = (method, ...args) =>
        page.evaluate(
          async (method, args) => (await import("/suite/index.js"))[method](...args),
          method,
          args,
        );

      for (const name of await call("testsFor", where)) {
        await t.test(`${host}, ${backend}: ${name}`, () => call("runTest", name, where));
      }
      const fetchedShared = server.requests.some((path) => path.includes("-shared."));
      assert.equal(fetchedShared, backend === "shared", "only the shared backend downloads the shared build");
    });
  }
}
