// Pictures that are not a file of one of the usual formats.

import {
  backendTest,
  collect,
  equal,
  failed,
  inBrowsers,
  ok,
  range,
  rejects,
  sourceUrl,
  test,
} from "./harness.js";
import { bmp, pixel } from "./pictures.js";

const [width, height] = [40, 24];
const rows = (sample, gap = []) =>
  range(height).flatMap((y) => [...range(width).flatMap((x) => sample(x, y)), ...gap]);
const rgba = () => Uint8ClampedArray.from(rows((x, y) => [...pixel(x, y), 255]));
const tensorsOf = (outcomes) => outcomes.map(({ tensors, error }) => tensors ?? error);

async function equalToTheFile(pool, outcomes) {
  const [file] = await pool.load([bmp(width, height)]);
  equal(tensorsOf(outcomes), Array(outcomes.length).fill(file.tensors));
}

backendTest(
  "pixels give the tensors of a lossless file of them, in every epoch and under any budget",
  async (t) => {
    const inputs = [
      { width, height, data: rgba() },
      { key: "rgb", data: { width, height, channels: 3, data: Uint8Array.from(rows(pixel)) } },
      { width, height, channels: 3, stride: 3 * width + 2, data: Uint8Array.from(rows(pixel, [9, 9])) },
    ];
    const pool = await t.pool({ maxSeqLen: 4, maxDecodingBytes: 1 });
    const [loading, loader] = [pool.load(inputs), pool.loader(inputs)];
    inputs[0].data.fill(0);
    await equalToTheFile(pool, [
      ...(await loading),
      ...(await collect(loader.items())),
      ...(await collect(loader.items())),
    ]);
    const grey = (channels) => ({
      width,
      height,
      channels,
      data: Uint8Array.from(rows((x) => Array(channels).fill(x))),
    });
    equal(...tensorsOf(await pool.load([grey(1), grey(3)])));
  },
);

test("pixels of the wrong length, type or size fail alone", async (t) => {
  const data = rgba();
  const changes = [
    { width: 41 },
    { channels: 5 },
    { width: -1 },
    { data: new Float32Array(data) },
    { width: 2 ** 31 },
    {},
  ];
  const outcomes = await (await t.pool()).load(changes.map((change) => ({ width, height, data, ...change })));
  failed(outcomes[0], "decode", /3840 bytes are not 41 x 24/);
  failed(outcomes[1], "decode", /not 5/);
  failed(outcomes[2], "read", /width must be/);
  failed(outcomes[3], "read", /Uint8Array/);
  failed(outcomes[4], "limits", /maxPixels/);
  equal(outcomes[5].info.format, "raw");
});

test(
  "whatever a browser can draw is taken as it looks at the call",
  async (t) => {
    const pool = await t.pool({ maxSeqLen: 4 });
    const image = new ImageData(rgba(), width, height);
    const canvases = [
      Object.assign(document.createElement("canvas"), { width, height }),
      new OffscreenCanvas(width, height),
    ];
    for (const canvas of canvases) canvas.getContext("2d").putImageData(image, 0, 0);
    const element = Object.assign(new Image(5, 5), { src: canvases[0].toDataURL() });
    await element.decode();
    const bitmap = await createImageBitmap(image);
    const frame = new VideoFrame(image.data, {
      format: "RGBA",
      codedWidth: width,
      codedHeight: height,
      timestamp: 0,
    });
    const inputs = [image, ...canvases, element, bitmap, { key: "frame", data: frame }];
    const [loading, loader] = [pool.load(inputs), pool.loader(inputs)];
    for (const canvas of canvases) canvas.getContext("2d").fillRect(0, 0, width, height);
    for (const closable of [bitmap, frame]) closable.close();
    await equalToTheFile(pool, [
      ...(await loading),
      ...(await collect(loader.items())),
      ...(await collect(loader.items())),
    ]);
    for (const outcome of await pool.load([bitmap, frame, new Image(), document.createElement("video")])) {
      failed(outcome, "read", /no pixels/);
    }
  },
  inBrowsers,
);

test(
  "a camera's frame has the size and the colours that the browser shows",
  async (t) => {
    const pool = await t.pool();
    const planes = new Uint8Array(64 * 32 * 1.5)
      .fill(120)
      .fill(90, 64 * 32)
      .fill(170, 64 * 32 * 1.25);
    for (const displayWidth of [64, 128]) {
      const shape = { format: "I420", codedWidth: 64, codedHeight: 32, displayWidth, displayHeight: 32 };
      const frame = new VideoFrame(planes, { ...shape, timestamp: 0 });
      const context = new OffscreenCanvas(displayWidth, 32).getContext("2d");
      context.drawImage(frame, 0, 0, displayWidth, 32);
      const [{ picture }] = await pool.load([frame], { picture: true });
      frame.close();
      const shown = context.getImageData(0, 0, 1, 1).data;
      equal(picture.width, displayWidth);
      ok(
        shown.every((level, at) => Math.abs(level - picture.data[at]) <= 2),
        `${shown}, not ${picture.data.slice(0, 4)}`,
      );
    }
  },
  inBrowsers,
);

test(
  "frames that several workers read at once stay apart",
  async (t) => {
    const shape = { format: "RGBA", codedWidth: 48, codedHeight: 32, timestamp: 0 };
    const frames = range(60).map(
      (level) => new VideoFrame(new Uint32Array(48 * 32).fill(0xff000000 + level), shape),
    );
    const outcomes = await (await t.pool()).load(frames, { picture: true, tensors: false });
    for (const frame of frames) frame.close();
    equal(
      outcomes.map(({ picture }) => picture.data[0]),
      range(60),
    );
  },
  inBrowsers,
);

test(
  "a playing video gives its current frame",
  async (t) => {
    const context = Object.assign(document.createElement("canvas"), { width: 64, height: 48 }).getContext(
      "2d",
    );
    const video = Object.assign(document.createElement("video"), {
      muted: true,
      srcObject: context.canvas.captureStream(),
    });
    context.fillStyle = "#fff";
    const painter = setInterval(() => context.fillRect(0, 0, 64, 48), 20);
    await video.play().finally(() => clearInterval(painter));
    const [{ picture }] = await (await t.pool()).load([video], { picture: true });
    equal([picture.width, picture.height, picture.data.every((sample) => sample > 250)], [64, 48, true]);
  },
  inBrowsers,
);

test("blob: and data: URLs load, and a revoked one is not found", async (t) => {
  const pool = await t.pool({ maxSeqLen: 4 });
  const url = URL.createObjectURL(new Blob([bmp(width, height)]));
  const data = `data:image/bmp;base64,${btoa(String.fromCharCode(...bmp(width, height)))}`;
  await equalToTheFile(pool, await pool.load([url, new URL(url), data]));
  URL.revokeObjectURL(url);
  equal((await pool.load([url]))[0].error.kind, "not_found");
});

backendTest("the caller's decoder is asked first, and its failure costs one file", async (t) => {
  const pool = await t.pool({ decoder: sourceUrl("decoder"), maxSeqLen: 4 });
  const grey = Uint8Array.from(rows((x) => x));
  const inputs = [
    Uint8Array.of(0x54, width, height, ...grey),
    { width, height, channels: 1, data: grey },
    Uint8Array.of(0x54),
    bmp(9, 9),
  ];
  const [own, raw, broken, usual] = await pool.load(inputs);
  equal([own.info.format, own.tensors, usual.info.format], ["tiny", raw.tensors, "bmp"]);
  failed(broken, "decode", /no size/);
  await rejects(t.pool({ decoder: sourceUrl("keys") }), /no function named decode/);
});
