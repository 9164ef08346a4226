// A contender of scripts/compare in Chromium: contender.js NAME PACKAGE LARGE_PEERS. runners.py has the protocol.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { launch, open } from "../../pkg-tests/support/browsers.js";
import { blankPage, serve } from "../../pkg-tests/support/server.js";
import { usage } from "./usage.js";

const [name, root, largePeers] = process.argv.slice(2);

/** Leaves `load`, which makes CLIP's tensor of a Blob. */
async function start(isOurs, config) {
  if (isOurs) {
    const pool = await (await import("patchfeed")).createPool({ recipe: "clip", workers: 1 });
    globalThis.load = async (blob) => {
      const [{ error }] = await pool.load([blob]);
      if (error) throw new Error(error.message);
    };
  } else {
    const { CLIPImageProcessor, RawImage } = await import("/peer/transformers.js");
    const processor = new CLIPImageProcessor(config);
    globalThis.load = async (blob) => processor(await RawImage.fromBlob(blob));
  }
}

async function download(count) {
  globalThis.blobs = [];
  for (let at = 0; at < count; at++) globalThis.blobs.push(await (await fetch(`/file?${at}`)).blob());
}

async function pass(paths) {
  const failures = {};
  for (const [at, path] of paths.entries()) {
    await globalThis.load(globalThis.blobs[at]).catch((error) => {
      failures[path] = String(error);
    });
  }
  return failures;
}

let paths = [];
const server = await serve({
  folders: {
    "/dist/": join(root, "dist"),
    "/peer/": join(largePeers, "node_modules/@huggingface/transformers/dist"),
  },
  routes: {
    "/": blankPage("/"),
    "/file": (request, response) => response.end(readFileSync(paths[request.url.split("?")[1]])),
  },
});
const browser = await launch("chromium");
try {
  const page = await open(browser, server.url);
  const config = JSON.parse(readFileSync(new URL("../compare/clip.json", import.meta.url)));
  await page.evaluate(start, name.startsWith("patchfeed"), config);
  for await (const request of createInterface({ input: process.stdin })) {
    paths = JSON.parse(request);
    await page.evaluate(download, paths.length);
    const before = usage(browser.process().pid).cpuMs;
    const failures = await page.evaluate(pass, paths);
    const seconds = (usage(browser.process().pid).cpuMs - before) / 1000;
    console.log(JSON.stringify({ seconds: [seconds], failures }));
  }
} finally {
  await browser.close();
  server.close();
}
