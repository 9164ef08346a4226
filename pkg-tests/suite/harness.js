// A test list and assertions that need nothing from Node.

import { createPool, createStreamLoader } from "patchfeed";

const DEADLINE_MS = 180_000;
const tests = new Map();

/** Runs once on each host. */
export function test(name, body, applies = ({ backend }) => backend === "isolated") {
  if (tests.has(name)) throw new Error(`two tests are named: ${name}`);
  tests.set(name, { body, applies });
}

/** Runs on each backend of each host. */
export const backendTest = (name, body) => test(name, body, () => true);

export const inBrowsers = ({ host }) => !["node", "bun", "deno"].includes(host);

export const testsFor = (where) => [...tests.keys()].filter((name) => tests.get(name).applies(where));

export const sourceUrl = (name) => new URL(`./sources/${name}.js`, import.meta.url);

export async function runTest(name, where) {
  const opened = [];
  const closing = (made) => {
    opened.push(made);
    return made;
  };
  const context = {
    ...where,
    pool: async (options) => closing(await createPool({ workers: 2, backend: where.backend, ...options })),
    /** Its decoders trap on a picture 13 pixels wide, and hang on one 17 wide. Browsers alone have it. */
    faultyPool(options) {
      const script = where.backend === "shared" ? "worker-shared.js" : "worker.js";
      return context.pool({ workerUrl: `${sourceUrl("faulty-worker")}?script=${script}`, ...options });
    },
    source: async (options) =>
      closing(await createPool({ workers: 2, source: sourceUrl("keys"), ...options })),
    stream: async (options) => closing(await createStreamLoader({ source: sourceUrl("stream"), ...options })),
    /** What the sources announce on a channel of their own, and a way to answer them. */
    channel() {
      const id = `test-${Math.random()}`;
      const channel = closing(new BroadcastChannel(id));
      const heard = [];
      let wake = () => {};
      channel.onmessage = ({ data }) => {
        heard.push(data);
        wake();
      };
      const until = async (done) => {
        while (!done(heard)) await new Promise((resolve) => (wake = resolve));
      };
      const say = (message) => channel.postMessage(message);
      // A worker's channel may not be connected until it has been heard on it.
      const release = () => until((heard) => heard.some(({ key }) => key === "held")).then(() => say("go"));
      return { id, heard, until, say, release };
    },
  };
  let timer;
  const deadline = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error(`not done after ${DEADLINE_MS} ms`)), DEADLINE_MS);
  });
  try {
    await Promise.race([tests.get(name).body(context), deadline]);
  } finally {
    clearTimeout(timer);
    await Promise.all(opened.map((made) => made.close()));
  }
}

function show(value) {
  return JSON.stringify(value, (_key, part) => {
    if (part === undefined) return "(undefined)";
    if (typeof part === "bigint") return Number(part);
    if (ArrayBuffer.isView(part)) return part.length > 64 ? fingerprint(part) : [...part];
    if (part?.constructor !== Object) return part;
    return Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}

/** FNV-1a of the bytes, with their count. */
export function fingerprint(view) {
  const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  let hash = 0x811c9dc5;
  for (let at = 0; at < bytes.length; at++) hash = Math.imul(hash ^ bytes[at], 0x01000193);
  return `${bytes.length}:${hash >>> 0}`;
}

export function ok(condition, what = "the condition") {
  if (!condition) throw new Error(`expected ${what}`);
}

export function equal(actual, expected, what = "") {
  ok(show(actual) === show(expected), `${what} ${show(expected)}, but got ${show(actual)}`);
}

export function differ(a, b) {
  ok(show(a) !== show(b), `two different values, but both are ${show(a)}`);
}

export function matches(text, pattern) {
  ok(pattern.test(text), `${pattern}, but got ${show(text)}`);
}

export async function rejects(action, pattern) {
  try {
    await (typeof action === "function" ? action() : action);
  } catch (error) {
    return matches(`${error.name}: ${error.message}`, pattern);
  }
  ok(false, `an error like ${pattern}`);
}

export function failed(outcome, stage, pattern) {
  equal(outcome.error?.stage, stage, `for ${show(outcome.error)} the stage`);
  matches(outcome.error.message, pattern);
}

export async function collect(iterable) {
  const all = [];
  for await (const value of iterable) all.push(value);
  return all;
}

export const range = (count) => Array.from({ length: count }, (_, index) => index);
export const sorted = (numbers) => [...numbers].sort((a, b) => a - b);
export const indicesOf = async (loader) => (await collect(loader)).map((batch) => batch.indices);

/** Whole numbers below a bound, the same on every run. */
export function seeded(seed) {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}
