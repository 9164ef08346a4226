// The JavaScript sides of benches/compare/wide.py: epochs.js Node|Chromium PACKAGE. wide_side.py has the protocol.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { launch, open } from "../../pkg-tests/support/browsers.js";
import { blankPage, serve } from "../../pkg-tests/support/server.js";
import { usage } from "./usage.js";

const [host, root] = process.argv.slice(2);

/** Leaves `epoch`, which gives the number of elements that it made. A page first fetches its files. */
async function prepare(entry, { paths, options: { recipe, random_crop }, workers = 1 }, names) {
  const { createPool, openDataset } = await import(entry);
  const files = [];
  for (const name of names ?? [])
    files.push(new File([await (await fetch(`/file?${files.length}`)).arrayBuffer()], name));
  const dataset = await openDataset(names ? files : paths);
  await globalThis.pool?.close();
  globalThis.pool = await createPool({ recipe, randomCrop: random_crop, workers });
  globalThis.epoch = async () => {
    let elements = 0;
    for await (const { tensors, errors } of globalThis.pool.loader(dataset, { batchSize: 32, epochs: 1 })) {
      if (errors.length > 0) throw new Error(errors[0].message);
      elements += Object.values(tensors)[0].data.length;
    }
    return elements;
  };
}

function inNode() {
  const entry = pathToFileURL(createRequire(join(root, "package.json")).resolve("patchfeed")).href;
  return {
    prepare: (request) => prepare(entry, request),
    epoch: () => globalThis.epoch(),
    cpuMs: () => (process.cpuUsage().user + process.cpuUsage().system) / 1000,
    close: () => globalThis.pool?.close(),
  };
}

async function inChromium() {
  let paths = [];
  const file = (request, response) => response.end(readFileSync(paths[request.url.split("?")[1]]));
  const routes = { "/": blankPage("/"), "/file": file };
  const server = await serve({ folders: { "/dist/": join(root, "dist") }, routes });
  const browser = await launch("chromium");
  const page = await open(browser, server.url);
  return {
    prepare(request) {
      paths = request.paths;
      return page.evaluate(
        prepare,
        "patchfeed",
        request,
        paths.map((path) => basename(path)),
      );
    },
    epoch: () => page.evaluate(() => globalThis.epoch()),
    cpuMs: () => usage(browser.process().pid).cpuMs,
    close: () => browser.close().then(server.close),
  };
}

const side = host === "Node" ? inNode() : await inChromium();
let last;
try {
  for await (const request of createInterface({ input: process.stdin })) {
    if (request !== last) await side.prepare(JSON.parse(request));
    last = request;
    // A browser's time comes in ticks of 10 ms, so a pass is as many epochs as make those few.
    const before = side.cpuMs();
    let [epochs, elements] = [0, 0];
    for (; epochs === 0 || side.cpuMs() - before < 200; epochs++) elements = await side.epoch();
    console.log(JSON.stringify({ seconds: (side.cpuMs() - before) / 1000 / epochs, elements }));
  }
} finally {
  await side.close();
}
