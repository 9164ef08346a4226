// A 1280 x 720 video frame to a 224 x 224 tensor in Chromium, beside transformers.js. They take turns.
//
//     npm install --ignore-scripts --prefix target/peers @huggingface/transformers
//     node benches/js/frame.js target/peers

import { join } from "node:path";
import { launch, open } from "../../pkg-tests/support/browsers.js";
import { blankPage, serve } from "../../pkg-tests/support/server.js";
import { CHECKOUT, commandLine, print, rounded } from "./shared.js";

const { values, folder } = commandLine("frame.js [--rounds N] [--json] PEER_FOLDER", {
  rounds: 200,
  json: { type: "boolean", default: false },
});

/** Each side's median milliseconds, from a frame as cameras give it to the floats of one ViT config. */
async function race(rounds) {
  const [{ createPool }, peer] = [await import("patchfeed"), await import("/peer/transformers.js")];
  const config = {
    image_processor_type: "ViTImageProcessor",
    do_resize: true,
    size: { width: 224, height: 224 },
    resample: 2,
    do_normalize: true,
    image_mean: [0.5, 0.5, 0.5],
    image_std: [0.5, 0.5, 0.5],
  };
  const [width, height] = [1280, 720];
  const planes = Uint8Array.from(
    { length: width * height * 1.5 },
    (_, at) => 64 + ((at % width) >> 4) + (at % 7),
  );
  const processor = new peer.ViTImageProcessor(config);
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  const pools = [
    await createPool({ recipe: config, workers: 1 }),
    await createPool({ recipe: config, workers: 1, fast: true }),
  ];
  const ours = (pool) => async (frame) => (await pool.load([frame]))[0].tensors.pixel_values.data;
  const sides = {
    exact: ours(pools[0]),
    fast: ours(pools[1]),
    async peer(frame) {
      context.drawImage(frame, 0, 0);
      return (await processor(peer.RawImage.fromCanvas(context.canvas))).pixel_values.data;
    },
  };
  const times = { exact: [], fast: [], peer: [] };
  for (let round = 0; round < rounds; round++) {
    for (const [name, side] of Object.entries(sides)) {
      const frame = new VideoFrame(planes, {
        format: "I420",
        codedWidth: width,
        codedHeight: height,
        timestamp: 0,
      });
      const started = performance.now();
      const floats = await side(frame);
      times[name].push(performance.now() - started);
      frame.close();
      if (floats.length !== 3 * 224 * 224) throw new Error(`${name} gave ${floats.length} values`);
    }
  }
  const median = (all) => all.sort((a, b) => a - b)[rounds >> 1];
  return {
    version: peer.env.version,
    exact: median(times.exact),
    fast: median(times.fast),
    peer: median(times.peer),
  };
}

const server = await serve({
  folders: {
    "/dist/": join(CHECKOUT, "dist"),
    "/peer/": join(folder, "node_modules/@huggingface/transformers/dist"),
  },
  routes: { "/": blankPage("/") },
  // For the finer clock.
  isolated: true,
});
const browser = await launch("chromium");
try {
  const { version, exact, fast, peer } = await (await open(browser, server.url)).evaluate(
    race,
    values.rounds,
  );
  const figures = {
    exact_ms: exact,
    fast_ms: fast,
    peer_ms: peer,
    exact_over_peer: exact / peer,
    fast_over_peer: fast / peer,
  };
  const shown = Object.entries(figures).map(([name, figure]) => [name, rounded(figure)]);
  print({ peer: `transformers.js ${version}`, ...Object.fromEntries(shown) }, values.json);
} finally {
  await browser.close();
  server.close();
}
