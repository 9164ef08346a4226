// The suite in real browsers, with no bundler: on a plain host, and on one with the isolation headers.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { BROWSERS, launch, open } from "./support/browsers.js";
import { freshProject } from "./support/project.js";
import { serveSuite } from "./support/routes.js";
import { serve } from "./support/server.js";

const project = await freshProject(["suite"]);
const installed = join(project, "node_modules/patchfeed");

/** Uses each part of the package that has a file of its own. */
async function fromCdn(entry, backend) {
  const { createPool, openDataset } = await import(entry);
  const [pool, local] = [await createPool({ backend, workers: 2 }), await createPool({ workers: 0 })];
  const outcomes = [...(await pool.load(["/photo.jpg"])), ...(await local.load(["/photo.jpg"]))];
  for await (const outcome of pool.loader(await openDataset("/photo.jpg")).items()) outcomes.push(outcome);
  await Promise.all([pool.close(), local.close()]);
  return outcomes.map(({ info, error }) => info?.format ?? error);
}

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
      await t.test(`${host}, ${backend}: it works from a CDN, with no options`, async (t) => {
        const cdn = await serve({ folders: { "/pkg/": installed }, cors: true });
        t.after(() => cdn.close());
        const formats = await page.evaluate(fromCdn, `${cdn.url}/pkg/dist/browser.js`, backend);
        assert.deepEqual(formats, ["jpeg", "jpeg", "jpeg"]);
        assert.ok(!cdn.requests.some((path) => path.includes("formats")), "rare formats load on first use");
      });
      await t.test(`${host}, ${backend}: a worker that another origin lacks is an error`, async (t) => {
        const cdn = await serve({ folders: {}, cors: true });
        t.after(() => cdn.close());
        const start = async (options) => (await import("patchfeed")).createPool(options).catch(String);
        assert.match(
          await page.evaluate(start, { backend, workerUrl: `${cdn.url}/worker.js` }),
          /worker failed/,
        );
      });
      const fetchedShared = server.requests.some((path) => path.includes("-shared."));
      assert.equal(fetchedShared, backend === "shared", "only the shared backend downloads the shared build");
    });
  }
}
