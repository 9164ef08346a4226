// What large and remote datasets need: the disk cache, windows, slices and mixes.

import { createLoader, openDataset } from "patchfeed";
import { parquet, serving, tar } from "./datasets-files.js";
import { collect, equal, ok, range, rejects, test } from "./harness.js";
import { bmp } from "./pictures.js";

const inNode = ({ host }) => host === "node";
const COUNT = 40;

/** Pictures of over 8 KiB, whose widths count up from `first`. */
function filesOf(first) {
  const pictures = range(COUNT).map((n) => [`${n}.bmp`, bmp(first + n, 80)]);
  const groups = range(COUNT).map((n) => [{ image: pictures[n][1], id: n }]);
  const loose = Object.fromEntries(pictures);
  return { ...loose, "a.tar": tar(loose), "a.parquet": parquet(groups) };
}

/** A server whose files have a version. */
function versioned(files, version) {
  const plain = serving(files);
  const fetch = async (url, init) => {
    const response = await plain(url, init);
    response.headers.set("etag", version);
    return response;
  };
  const taken = () => {
    const { bytes } = plain;
    plain.bytes = 0;
    return bytes;
  };
  return Object.assign(fetch, { taken });
}

async function widths(inputs, options) {
  const loader = await createLoader(inputs, { workers: 1, maxSeqLen: 4, epochs: 1, ...options });
  const batches = await collect(loader).finally(() => loader.close());
  equal(
    batches.flatMap(({ errors }) => errors),
    [],
  );
  return batches.flatMap(({ infos }) => infos.map(({ source }) => source.width));
}

async function withFolder(use) {
  const [fs, { tmpdir }] = await Promise.all(["node:fs", "node:os"].map((name) => import(name)));
  const cache = fs.mkdtempSync(`${tmpdir()}/patchfeed-`);
  const entries = () => {
    const own = `${cache}/${fs.readdirSync(cache)[0]}`;
    return fs.readdirSync(own).map((name) => `${own}/${name}`);
  };
  await use(cache, entries, fs).finally(() => fs.rmSync(cache, { recursive: true }));
}

const from = (first) => range(COUNT).map((n) => first + n);

for (const name of ["a.parquet", "a.tar", `{0..${COUNT - 1}}.bmp`]) {
  test(
    `the cache serves ${name} to ranks and later runs, until it changes or is damaged`,
    () =>
      withFolder(async (cache, entries, fs) => {
        const [url, files] = [`https://cached.test/${name}`, filesOf(50)];
        const [fetch, size] = [versioned(files, "one"), files["a.parquet"].length];
        const rank = (rank) => widths(url, { cache, fetch, shuffle: 1, shard: { rank, world: 2 } });
        const ranks = await Promise.all([0, 1].map(rank));
        equal(ranks.flat().sort(), from(50));
        const times = fetch.taken() / size;
        ok(times > 0.9 && times < 1.4, `about once, not ${times} times`);
        equal([await rank(1), fetch.taken() <= COUNT], [ranks[1], true]);
        equal(await widths(url, { cache: false, fetch }), from(50));
        ok(fetch.taken() > size * 0.9, "all of it, with no cache");

        const changed = { cache, fetch: versioned(filesOf(100), "two") };
        equal(await widths(url, changed), from(100));
        for (const entry of entries()) {
          equal(fs.statSync(entry).mode & 0o077, 0);
          fs.writeFileSync(
            entry,
            fs.readFileSync(entry).map((byte, at) => (at % 3000 === 20 ? ~byte : byte)),
          );
        }
        equal(await widths(url, changed), from(100));

        const small = { cache, cacheBytes: 200_000, fetch: versioned(files, "three") };
        equal(await widths(url, small), from(50));
        const held = entries().reduce((sum, entry) => sum + fs.statSync(entry).blocks * 512, 0);
        ok(held <= 200_000, `${held} bytes`);
      }),
    inNode,
  );
}

test(
  "a page has no cache",
  () => rejects(openDataset("https://cached.test/a.tar", { cache: "folder" }), /cache is for Node/),
  ({ host }) => !["node", "bun", "deno"].includes(host),
);

test("pictures that are left in a local Parquet file are shuffled fully, or within a window", async () => {
  const file = new File([filesOf(50)["a.parquet"]], "a.parquet");
  equal([(await openDataset(file)).window, await widths(file, {})], [COUNT, from(50)]);
  equal((await widths(file, { shuffle: 1 })).sort(), from(50));
  const loader = await createLoader(file, { workers: 0, shuffle: 1, window: 5 });
  equal(loader.position().window, 5);
  await loader.close();
});

test("a mix gives each input its share, in the order of the other hosts", async () => {
  const shard = (first, count) => {
    const members = range(count).map((n) => [`${n}.bmp`, bmp(first + n, 8)]);
    return new File([tar(Object.fromEntries(members))], `${first}.tar`);
  };
  const inputs = [shard(10, 20), shard(70, 2)];
  equal(
    await widths(inputs, { mix: [3, 1], numSamples: 12 }),
    [10, 11, 70, 12, 13, 14, 71, 15, 16, 17, 70, 18],
  );
  const shuffled = await widths(inputs, { mix: [1, 1], shuffle: 4 });
  equal([shuffled.length, shuffled.filter((width) => width >= 70).length], [22, 11]);
});

test("a shuffled stream starts on a slice of its large shards, and loses nothing", async () => {
  const members = range(COUNT).flatMap((n) => [
    [`${n}.bmp`, bmp(200 + n, 200)],
    [`${n}.cls`, "1"],
  ]);
  const fetch = serving({ "a.tar": tar(Object.fromEntries(members)) });
  const seen = await widths("https://sliced.test/a.tar", { fetch, stream: true, shuffle: 1 });
  ok(
    seen.slice(0, 8).every((width) => width < 212) && seen.slice(-16).every((width) => width > 215),
    `${seen}`,
  );
  equal(seen.sort(), from(200));
});

test("a download that gets on outlasts the time-out, and is made once", async (t) => {
  const pieces = [bmp(16, 16), ...range(12).map(() => new Uint8Array(256 << 10))];
  const pull = async (output) => {
    await new Promise((resolve) => setTimeout(resolve, 250));
    if (pieces.length > 0) output.enqueue(pieces.shift());
    else output.close();
  };
  let requests = 0;
  const fetch = async () => ++requests && new Response(new ReadableStream({ pull }));
  const dataset = await openDataset("https://slow.test/a.bmp", { fetch });
  const [outcome] = await (await t.pool({ timeoutMs: 2000 })).load(dataset);
  equal([outcome.error, requests], [undefined, 1]);
});
