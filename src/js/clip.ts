/** One clip. Its frames load side by side, and then become tensors together. */

import * as is from "./options.js";
import type { Parts } from "./pool.js";
import type { Decoded } from "./protocol.js";
import { type Loaded, Queue } from "./queue.js";
import type { ClipOptions, ClipOutcome, Draw, Tensors } from "./types.js";

async function whenReady(queue: Queue, isReady: () => boolean): Promise<Loaded> {
  for (queue.check(); !isReady(); queue.check()) await queue.wait();
  return queue.take(0);
}

export async function loadClip(
  { crew, rust, intake, forms, recipe }: Parts,
  frames: readonly unknown[],
  draw: Draw,
  options: ClipOptions,
): Promise<ClipOutcome> {
  is.refuse(!recipe, "clips are for a pool of pictures");
  is.refuse(!Array.isArray(frames), "pass an array of frames");
  const video = JSON.stringify({ frames: frames.length, fps: options.fps, duration: options.duration });
  const indices = [...rust.framesOf(JSON.stringify(recipe), video, options.chosen ? false : undefined)];
  const inputs = indices.map((number) => intake.hold(frames[number]));
  const draws = indices.map((number, place) => ({
    ...draw,
    frame: { number, place, count: indices.length },
  }));

  const stacked = forms.stacked({}, 1);
  const finish = stacked && {
    ...stacked,
    // A clip that lacks a frame is no clip.
    jobs: (results: Loaded["results"]) => (results.some((it) => "fault" in it) ? [] : stacked.jobs(results)),
  };
  const work = {
    intake,
    output: { decode: true, tensors: true, picture: false },
    finish,
    signal: options.signal,
  };
  let isReady = false;
  const queue = new Queue(crew, work, () => {
    isReady = true;
  });
  try {
    queue.check();
    queue.start({ id: 0, epoch: draw.epoch, draws, indices, inputs }, true);
    const { results, tensors } = await whenReady(queue, () => isReady);
    const infos = [];
    for (const [place, result] of results.entries()) {
      const { key } = intake.names(inputs[place], indices[place] as number);
      if ("fault" in result) return { ok: false, key: key as string | number, error: result.fault };
      infos.push((result.item as Decoded).info);
    }
    return { ok: true, tensors: tensors as Tensors, infos };
  } finally {
    queue.close();
  }
}
