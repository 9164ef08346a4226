// Datasets, streams of shards and token batches. Each picture is known by its width.

import { createAudit, openDataset, openShards } from "patchfeed";
import { arrow, gzip, parquet, serving, tar, zstd } from "./datasets-files.js";
import { collect, differ, equal, failed, matches, ok, range, rejects, sorted, test } from "./harness.js";
import { bmp } from "./pictures.js";

const SMALL = { patchSize: 4, maxSeqLen: 4 };
const file = (name, ...parts) => new File(parts, name);
const picked = (path, bytes) =>
  Object.defineProperty(file("x", bytes), "webkitRelativePath", { value: path });
const widthOf = ({ info }) => info?.source.width;
const summary = (outcomes) => outcomes.map((outcome) => [outcome.key, widthOf(outcome), outcome.fields]);
const itemsOf = (pool, dataset, options) => collect(pool.loader(dataset, options).items());
const fieldsOf = (batches, name) => batches.flatMap((batch) => batch.fields.map((fields) => fields[name]));

const shard = (ids) =>
  tar(
    Object.fromEntries(
      ids.flatMap((id) => [
        [`${id}.bmp`, bmp(20 + id, 4)],
        [`${id}.cls`, `0${id}`],
      ]),
    ),
  );
const rows = (groups, size) =>
  range(groups).map((group) =>
    range(size).map((row) => ({ image: bmp(20 + row, 8), id: group * size + row })),
  );

async function take(iterable, count) {
  const taken = [];
  for await (const value of iterable) if (taken.push(value) === count) break;
  return taken;
}

test("fields stay with the pictures of a tar, a Parquet file and a table", async (t) => {
  const pool = await t.pool(SMALL);
  const inputs = [
    file("a.tar", shard([1, 2])),
    file("b.parquet", parquet([[{ image: bmp(23, 4), id: 2n ** 60n + 1n }]])),
    file("t/c.jsonl", '{"image": "../d.bmp", "id": 1152921504606846977}\n{"image": "gone.bmp", "id": 5}'),
  ];
  const dataset = await openDataset(inputs, { files: [file("d.bmp", bmp(24, 4))] });
  const outcomes = await itemsOf(pool, dataset);
  equal(summary(outcomes), [
    ["a.tar::1.bmp", 21, { cls: "01" }],
    ["a.tar::2.bmp", 22, { cls: "02" }],
    ["b.parquet[0]", 23, { id: 2 ** 60 }],
    ["t/../d.bmp", 24, { id: 2 ** 60 }],
    ["t/gone.bmp", undefined, { id: 5 }],
  ]);
  ok([2, 3].every((at) => outcomes[at].fields.id === 2n ** 60n + 1n));
  equal(summary(await pool.load(dataset)), summary(outcomes));
  equal(summary(await pool.load([dataset.at(1)])), summary([outcomes[1]]));
  const [batch] = await collect(pool.loader(dataset, { batchSize: 5 }));
  equal([batch.fields, batch.errors[0].kind], [outcomes.slice(0, 4).map((one) => one.fields), "not_found"]);
});

test("a picked folder is walked as one, and Files of one name stay apart", async (t) => {
  const inputs = [
    picked("pets/dog/1.bmp", bmp(22, 4)),
    picked("pets/cat/1.bmp", bmp(21, 4)),
    picked("pets/notes.txt", "text"),
    file("a.bmp", bmp(23, 4)),
    file("a.bmp", bmp(24, 4)),
  ];
  const dataset = await openDataset(inputs, { labels: true });
  equal(summary(await itemsOf(await t.pool(SMALL), dataset)), [
    ["pets/cat/1.bmp", 21, { label: "cat" }],
    ["pets/dog/1.bmp", 22, { label: "dog" }],
    ["a.bmp", 23, {}],
    ["a (2).bmp", 24, {}],
  ]);
  matches(dataset.notes[0], /pets: left out .*txt/);
});

test("a dataset that cannot start says why", async (t) => {
  await rejects(openDataset(file("a.csv", "height,weight\n1,2\n")), /name the image column.*height, weight/);
  await rejects(openDataset(new Blob(["a"])), /TypeError: .*give a Blob a name/);
  await rejects(openDataset(file("a.tar"), { label: true }), /label is not an option/);
  await rejects(openDataset(file("a.tar", shard([1])), { signal: AbortSignal.abort() }), /AbortError/);
  const [source, dataset] = [await t.source(), await openDataset(file("a.tar", shard([1])))];
  await rejects(() => source.loader(dataset), /for a pool of pictures/);
});

test("a cut file, a lying page or a large member costs what it holds", async (t) => {
  const inputs = [
    file("cut.parquet", parquet(rows(1, 1)).slice(0, -3)),
    file(
      "lies.parquet",
      parquet(rows(1, 1), () => ({ size: 2 ** 30 })),
    ),
    file("a.tar", shard([1, 99])),
  ];
  const dataset = await openDataset(inputs);
  const outcomes = await itemsOf(await t.pool({ ...SMALL, maxFileBytes: 1000 }), dataset);
  failed(outcomes[0], "read", /cut short/);
  failed(outcomes[1], "read", /a page declares more/);
  equal(widthOf(outcomes[2]), 21);
  failed(outcomes[3], "limits", /1000/);
});

test("a damaged page costs its whole row group, and no other", async (t) => {
  const pool = await t.pool(SMALL);
  for (const [damage, words] of [
    [{ count: 2 }, /disagree in their counts/],
    [{ checksum: 1 }, /checksum mismatch/],
    [{ pack: (data) => zstd(data, [1, 2, 3, 4]) }, /cannot be unpacked/],
    [{ pack: (data) => zstd(data.slice(8)) }, /cannot be unpacked/],
    // A delta-encoded page that declares no values makes the library panic.
    [{ encoding: 5, data: Uint8Array.of(128, 1, 4, 0, 0, 0, 0, 0, 0, 0) }, /contradicts itself/],
  ]) {
    const bytes = parquet(rows(4, 3), (name, group) =>
      name === "id" && group % 2 === 0 ? damage : { pack: zstd },
    );
    const outcomes = await itemsOf(pool, await openDataset(file("a.parquet", bytes)));
    const wanted = range(12).map((id) => (id % 6 < 3 ? "damaged" : [20 + (id % 3), id]));
    equal(
      outcomes.map((one) => one.error?.kind ?? [widthOf(one), one.fields.id]),
      wanted,
    );
    failed(outcomes[0], "read", words);
  }
});

test("a row keeps its fields when the picture that it names is missing", async () => {
  const dataset = await openDataset(file("a.parquet", parquet([[{ image: "gone.bmp", id: 7 }]])));
  const { error, fields } = await dataset.read(0);
  equal([error.kind, fields], ["not_found", { id: 7 }]);
});

test("an Arrow stream gives its rows, with typed fields", async (t) => {
  const dataset = await openDataset(`${t.server}/a.arrow`, { fetch: serving({ "a.arrow": await arrow() }) });
  equal(summary(await itemsOf(await t.pool(SMALL), dataset)), [
    [`${t.server}/a.arrow[0]`, 21, { at: "1970-01-01 00:00:00.000000007 +00:00", boxes: [[0.5, 1]] }],
    [`${t.server}/a.arrow[1]`, 22, { at: null, boxes: [] }],
  ]);
});

test("a gzipped shard is fetched once, and gives what the plain one gives unless it is cut or damaged", async (t) => {
  const plain = tar({ "1.bmp": bmp(700, 700), "1.cls": "01", "2.bmp": bmp(22, 4), "2.cls": "02" });
  const [pool, whole] = [await t.pool(SMALL), await gzip(plain)];
  const fetch = serving({ "a.tar.gz": whole });
  const seen = async (dataset) =>
    (await itemsOf(pool, dataset)).map((one) => one.error?.kind ?? [widthOf(one), one.fields.cls]);
  const wanted = await seen(await openDataset(file("a.tar", plain)));
  equal(await seen(await openDataset(`${t.server}/a.tar.gz`, { fetch, lazy: true })), wanted);
  equal(fetch.bytes, whole.length + 1);
  equal(await seen(await openShards(file("a.tgz", whole))), wanted);
  equal(await seen(await openDataset(file("a.tgz", whole.slice(0, -2)))), [...wanted, "cut_short"]);
  equal(await seen(await openDataset(file("a.tgz", whole.with(-6, ~whole.at(-6))))), ["damaged"]);
});

test("the caller's headers reach no URL that a dataset names, and a remote table names no file", async (t) => {
  const pool = await t.pool({ ...SMALL, fetch: { headers: { "x-api-key": "the pool's" } } });
  const table = file("a.csv", `url\n${t.server}/stranger.jpg\n${t.server}/private.jpg\n`);
  const fetch = { headers: { authorization: "Bearer key" } };
  const outcomes = await itemsOf(pool, await openDataset([table, `${t.server}/private.jpg`], { fetch }));
  equal(
    outcomes.map(({ error }) => error?.kind),
    [undefined, "denied", undefined],
  );

  const own = serving({ "a.csv": `url\n${t.server}/photo.jpg\nb.bmp\n/etc/c.bmp\n`, "b.bmp": bmp(21, 4) });
  const remote = await itemsOf(pool, await openDataset(`${t.server}/a.csv`, { fetch: own }), { epochs: 1 });
  equal([remote[0].ok, widthOf(remote[1]), [...new Set(own.paths)]], [true, 21, ["a.csv", "b.bmp"]]);
  failed(remote[2], "read", /cannot name a local/);
});

test("a folder on the hub is listed page by page, with the token and without the caller's headers", async (t) => {
  const [tree, files] = ["api/datasets/o/n/tree/main/data", "datasets/o/n/resolve/main/data"];
  const page = (name) => JSON.stringify([{ type: "file", path: `data/${name}` }]);
  const hub = serving(
    { more: page("a.tar"), [`${files}/a.tar`]: shard([1]), [`${files}/b.tar`]: shard([2]) },
    (path, headers) => {
      if (headers.get("authorization") !== "Bearer token" || headers.has("x-api-key"))
        return new Response(null, { status: 401 });
      if (path === tree) return new Response(page("b.tar"), { headers: { link: '</more>; rel="next"' } });
    },
  );
  const [pool, real] = [await t.pool(SMALL), globalThis.fetch];
  const options = {
    hub: { endpoint: t.server, token: "token" },
    fetch: { headers: { "x-api-key": "secret" } },
  };
  globalThis.fetch = (url, init) => (String(url).endsWith(".wasm") ? real(url) : hub(url, init));
  try {
    const outcomes = await itemsOf(pool, await openDataset("hf://datasets/o/n/data", options), { epochs: 1 });
    equal(outcomes.map(widthOf), [21, 22]);
  } finally {
    globalThis.fetch = real;
  }
});

test("a file on the hub is resolved once without a range, and again when its link expires", async (t) => {
  const pool = await t.pool({ ...SMALL, reads: 1 });
  for (const [uses, resolves] of [
    [99, 1],
    [5, 3],
  ]) {
    const endpoint = `${t.server}/links/${Math.random()}`;
    await fetch(`${endpoint}/${uses}`, { method: "PUT", body: shard(range(10)) });
    const dataset = await openDataset("hf://datasets/o/n/a.tar", { hub: { endpoint } });
    equal(
      (await pool.load(dataset)).map(widthOf),
      range(10).map((id) => 20 + id),
    );
    equal(await (await fetch(`${endpoint}/resolves`)).json(), Array(resolves).fill(""));
  }
});

test("a busy server is asked again, and a file that has changed is an error", async (t) => {
  const [pool, files] = [await t.pool(SMALL), { "a.tar": shard([1]) }];
  let turn = 0;
  const busy = () =>
    turn++ % 3 ? undefined : new Response(null, { status: 429, headers: { "retry-after": "0" } });
  const dataset = await openDataset(`${t.server}/a.tar`, { fetch: serving(files, busy) });
  equal([widthOf((await pool.load(dataset))[0]), turn], [21, 5]);
  files["a.tar"] = shard([1, 2]);
  equal((await pool.load(dataset))[0].error.kind, "changed");
});

test("two workers keep 16 requests for a shard's samples in flight", async (t) => {
  let [waiting, listed, open] = [0, false];
  const opened = new Promise((resolve) => (open = resolve));
  const fetch = serving({ "a.tar": shard(range(20)) }, () => {
    if (listed && ++waiting === 16) open();
    return listed ? opened : undefined;
  });
  const dataset = await openDataset(`${t.server}/a.tar`, { fetch });
  listed = true;
  const outcomes = await itemsOf(await t.pool(SMALL), dataset);
  equal(
    outcomes.map(widthOf),
    range(20).map((id) => 20 + id),
  );
});

test("8 rows of a remote Parquet file fetch under 25% of it, and a shuffled epoch under 130%", async (t) => {
  const [pool, bytes] = [await t.pool(SMALL), parquet(rows(20, 12))];
  const fetched = async (use) => {
    const fetch = serving({ "a.parquet": bytes });
    await use(await openDataset(`${t.server}/a.parquet`, { fetch }));
    return fetch.bytes / bytes.length;
  };
  const few = await fetched((dataset) => take(pool.loader(dataset).items(), 8));
  ok(few < 0.25, `under 25%, not ${few}`);
  const epoch = await fetched(async (dataset) => {
    const loader = pool.loader(dataset, { shuffle: 1, batchSize: 8, epochs: 1 });
    const ids = fieldsOf(await collect(loader), "id");
    differ(ids, range(240));
    equal(sorted(ids), range(240));
  });
  ok(epoch < 1.3, `under 130%, not ${epoch}`);
});

test("a shuffle by blocks resumes exactly, and refuses another order's position", async (t) => {
  const [pool, dataset] = [await t.pool(SMALL), await openDataset(file("a.parquet", parquet(rows(5, 3))))];
  const options = { shuffle: 3, batchSize: 2 };
  const first = pool.loader(dataset, options);
  const [before, resume] = [await take(first, 3), first.position()];
  const after = await collect(pool.loader(dataset, { ...options, resume }));
  equal(fieldsOf([...before, ...after], "id"), fieldsOf(await collect(pool.loader(dataset, options)), "id"));
  await rejects(() => pool.loader([...dataset], { ...options, resume }), /counts a shuffle by blocks/);
});

test("a thousand shards start after a few are opened", async (t) => {
  const fetch = serving(new Proxy({}, { get: () => shard([1, 2]) }));
  const shards = await openShards(`${t.server}/{000..999}.tar`, { fetch });
  equal([shards.shards, fetch.paths], [1000, []]);
  const [first] = await take((await t.pool(SMALL)).loader(shards, { prefetch: 4 }).items(), 1);
  ok(first.ok && new Set(fetch.paths).size <= 8);
});

test("a stream gives each sample to one rank, and resumes after any batch", async (t) => {
  const pool = await t.pool(SMALL);
  const shards = await openShards(range(10).map((at) => file(`${at}.tar`, shard([2 * at, 2 * at + 1]))));
  const options = (rank) => ({ shuffle: 5, batchSize: 3, shard: { rank, world: 2 } });
  const idsOf = (batches) => fieldsOf(batches, "cls").map(Number);
  const [loader, batches, positions] = [pool.loader(shards, options(0)), [], []];
  for await (const batch of loader) positions[batches.push(batch) - 1] = loader.position();
  equal(sorted(idsOf([...batches, ...(await collect(pool.loader(shards, options(1))))])), range(20));
  const next = await collect(loader);
  equal([next[0].epoch, loader.stats().items], [1, 20]);
  differ(idsOf(next), idsOf(batches));
  for (const [at, resume] of positions.entries()) {
    const rest = batches.slice(at + 1);
    equal(idsOf(await collect(pool.loader(shards, { ...options(0), resume }))), idsOf(rest));
  }
  await rejects(() => pool.loader(shards, { ...options(1), resume: positions[0] }), /cannot resume/);
  await loader.close();
  await rejects(collect(loader), /after close/);
});

test("batchTokens makes batches of like sizes under the budget, and resumes", async (t) => {
  const pool = await t.pool({ patchSize: 4, maxSeqLen: 64 });
  const pictures = range(12).map((at) => file(`${at}.bmp`, bmp(8 * (1 + (at % 3)), 8)));
  const [dataset, options] = [
    await openDataset([...pictures, file("bad.bmp")]),
    { batchTokens: 24, shuffle: 2 },
  ];
  const loader = pool.loader(dataset, options);
  equal(loader.position().order, { tokens: 24 });
  const batches = await collect(loader);
  equal(sorted(batches.flatMap((batch) => batch.indices)), range(12));
  equal([batches.flatMap((batch) => batch.errors).length, loader.length], [1, batches.length]);
  for (const { tensors } of batches) ok(tensors.patches.dims[0] * tensors.patches.dims[1] <= 24);
  ok(batches.length < 7, "full batches");
  const first = pool.loader(dataset, options);
  await take(first, 2);
  const rest = await collect(pool.loader([...dataset], { ...options, resume: first.position() }));
  equal(
    rest.map((batch) => batch.keys),
    batches.slice(2).map((batch) => batch.keys),
  );
  await rejects(() => pool.loader(dataset, { ...options, batchSize: 2 }), /takes no batch size/);
});

test("a lazy dataset lists shard by shard, and ends as the whole one does", async (t) => {
  const files = {
    "0.parquet": parquet(rows(2, 3)),
    "1.parquet": parquet(rows(3, 2)),
    "2.tar": shard([1]),
    "3.bmp": bmp(24, 4),
  };
  const urls = [...Object.keys(files), "gone.parquet"].map((name) => `https://data.test/${name}`);
  const [fetch, heard] = [serving(files), []];
  const lazy = await openDataset(urls, { fetch, lazy: true, onFetch: (fetched) => heard.push(fetched) });
  equal([lazy.length, lazy.complete, [...new Set(fetch.paths)]], [6, false, ["0.parquet"]]);
  equal(
    heard.reduce((sum, { bytes }) => sum + bytes, 0),
    fetch.bytes,
  );
  await rejects(lazy.more({ signal: AbortSignal.abort(new Error("stopped")) }), /stopped/);
  equal(lazy.length, 6);
  await Promise.all(range(6).map(() => lazy.more()));

  const whole = await openDataset(urls, { fetch });
  const about = (dataset) => [
    dataset.complete,
    dataset.blocks,
    dataset.missing,
    [...dataset].map(({ key }) => key),
  ];
  equal(about(lazy), about(whole));
  const pool = await t.pool(SMALL);
  const order = async (inputs, options) =>
    (await itemsOf(pool, inputs, { shuffle: 3, ...options })).map(({ key }) => key);
  equal(await order([...lazy], { blocks: lazy.blocks, window: lazy.window }), await order(whole));
  differ(await order([...lazy]), await order(whole));
  await rejects((async () => pool.loader([...lazy], { blocks: [0, 99] }))(), /past the last input/);
});

test("a lazy dataset takes a remote tar in stretches, and parts no sample from its members", async () => {
  const large = new Uint8Array(1 << 20);
  for (const stem of ["", "cat."]) {
    const members = range(10).flatMap((id) => [
      [`${stem}${id}.cls`, `${id}`],
      [`${stem}${id}.bmp`, large],
      [`${stem}${id}.txt`, `of ${id}`],
    ]);
    const fetch = serving({ "a.tar": tar(Object.fromEntries(members)) });
    const dataset = await openDataset("https://data.test/a.tar", { fetch, lazy: true });
    ok(dataset.length > 0 && fetch.bytes < 5 << 20);
    while (!dataset.complete) await dataset.more();
    const read = await Promise.all(range(dataset.length).map((index) => dataset.read(index)));
    equal(
      read.map(({ fields }) => fields),
      range(10).map((id) => ({ cls: `${id}`, txt: `of ${id}` })),
    );
  }
});

test("a sample is read without a pool, and tried again", async () => {
  let refusals = 2;
  const busy = (path) =>
    path === "a.bmp" && refusals-- > 0
      ? new Response(null, { status: 503, headers: { "retry-after": "0" } })
      : undefined;
  const urls = ["a.bmp", "gone.bmp", "gone.zip"].map((name) => `https://data.test/${name}`);
  const dataset = await openDataset(urls, { fetch: serving({ "a.bmp": bmp(21, 4) }, busy) });
  const [good, ...bad] = await Promise.all(range(3).map((index) => dataset.read(index)));
  equal([...good.data], [...bmp(21, 4)]);
  equal(
    bad.map(({ error, listed }) => [error.kind, listed]),
    [
      ["not_found", true],
      ["not_found", false],
    ],
  );
  await rejects(dataset.read(3), /index/);
});

test("an audit finds flat pictures and duplicates", async (t) => {
  const [pool, audit] = await Promise.all([t.pool(SMALL), createAudit()]);
  const grey = (spread) => ({
    width: 8,
    height: 8,
    channels: 1,
    data: Uint8Array.from(range(64), (at) => 9 + (at % 2) * spread),
  });
  const outcomes = await pool.load([grey(3), grey(2), grey(3), grey(4)], { picture: true });
  equal(
    outcomes.map((outcome, index) => audit.add(index, outcome) ?? null),
    [null, { problem: "flat", colour: [9, 9, 9], transparent: false }, { problem: "duplicate", of: 0 }, null],
  );
  await rejects((async () => audit.add(4, { info: outcomes[0].info }))(), /picture: true/);
});
