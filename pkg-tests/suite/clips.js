// Clips. tests/clips.json has transformers' frames and tensors, which the crate's tests meet too.

import { createLoader } from "patchfeed";
import {
  backendTest,
  collect,
  differ,
  equal,
  failed,
  fingerprint,
  inBrowsers,
  range,
  rejects,
  test,
} from "./harness.js";
import { bmp, garbage, pixel } from "./pictures.js";

const [width, height] = [50, 30];
const casesOf = async (t) => (await fetch(`${t.server}/tests/clips.json`)).json();
const VIDEO_MAE = { video_processor_type: "VideoMAEVideoProcessor", size: 24, crop_size: 20 };

function frame(number) {
  const row = (y) => range(width).flatMap((x) => [...pixel(x + 9 * number, y), 255]);
  return { width, height, data: Uint8ClampedArray.from(range(height).flatMap(row)) };
}

const fingerprints = ({ tensors, error }) =>
  error ??
  Object.fromEntries(Object.entries(tensors).map(([name, it]) => [name, [it.dims, fingerprint(it.data)]]));

backendTest("a clip has the frames and the tensors that transformers gives it", async (t) => {
  for (const { recipe, video, chosen, tensors } of await casesOf(t)) {
    const pool = await t.pool({ recipe });
    const { frames, ...timing } = video;
    const clip = await pool.loadClip(range(frames).map(frame), timing);
    equal(fingerprints(clip), tensors, recipe.video_processor_type);
    equal(
      clip.infos.map((info) => info.frame.number),
      chosen,
    );
    equal(fingerprints(await pool.loadClip(chosen.map(frame), { chosen: true })), tensors);
    if (chosen.length < frames) equal(pool.recipe.chooseFrames(video), chosen);
    await pool.close();
  }
});

test(
  "VideoFrames make the same clip, and may be closed at once",
  async (t) => {
    const [{ recipe, chosen, tensors }] = await casesOf(t);
    const shape = { format: "RGBA", codedWidth: width, codedHeight: height };
    const frames = chosen.map((timestamp) => new VideoFrame(frame(timestamp).data, { ...shape, timestamp }));
    const loading = (await t.pool({ recipe })).loadClip(frames);
    for (const one of frames) one.close();
    equal(fingerprints(await loading), tensors);
  },
  inBrowsers,
);

test("a clip's frames share one draw", async (t) => {
  const pool = await t.pool({ recipe: VIDEO_MAE, augment: "deit", frames: 3 });
  const stepsOf = async (index) =>
    pool.recipe.steps((await pool.loadClip(Array(9).fill(bmp(width, height)), { index })).infos);
  const [one, other] = [await stepsOf(0), await stepsOf(1)];
  equal(one, Array(3).fill(one[0]));
  differ(one[0], other[0]);
});

test("a bad frame fails its clip, and a video that the rule cannot take is refused", async (t) => {
  const pool = await t.pool({ recipe: VIDEO_MAE, workers: 0 });
  const broken = await pool.loadClip([frame(0), { key: "b.png", data: garbage() }, frame(2)]);
  equal([broken.ok, broken.key, broken.error.stage], [false, "b.png", "decode"]);
  failed(await pool.loadClip([frame(0), bmp(40, 30)]), "resize", /frame 1 is 40 x 30/);
  await rejects(pool.loadClip([]), /needs a frame/);
  await rejects(pool.loadClip([frame(0)], { signal: AbortSignal.abort() }), /AbortError/);
  await rejects((await t.pool({ workers: 0 })).loadClip([frame(0)]), /#video/);
  equal((await pool.loadClip([frame(0)])).tensors.pixel_values.dims, [1, 1, 3, 20, 20]);
});

test("a row's list of frames is a clip, and an empty one is a sample without any", async (t) => {
  const recipe = { video_processor_type: "Qwen2VLVideoProcessor", patch_size: 2, max_pixels: 900 };
  const pictures = range(5).map((number) => bmp(width, height).fill(40 * number, 54, 900));
  const files = pictures.map((bytes, number) => new File([bytes], `${number}.bmp`));
  const rows = [files.map(({ name }) => name), [], ["0.bmp"]].map((frames) => JSON.stringify({ frames }));
  const loader = await createLoader(new File([rows.join("\n")], "a.jsonl"), {
    recipe,
    frames: 4,
    files,
    workers: 1,
  });
  const [batch] = await collect(loader).finally(() => loader.close());
  const alone = await (await t.pool({ recipe, frames: 4, workers: 0 })).loadClip(pictures);
  equal([batch.pictureCounts, fingerprints(batch)], [[4, 0], fingerprints(alone)]);
  failed({ error: batch.errors[0] }, "resize", /1 frames: that is fewer/);
});

test("#video names a model's video processor", async (t) => {
  const pool = await t.pool({ recipe: `${t.server}/video-model#video`, workers: 0 });
  equal(pool.recipe.chooseFrames({ frames: 90, fps: 30 }), [0, 18, 36, 53, 71, 89]);
});
