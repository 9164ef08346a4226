// A source and a stream that do what the keys of tests/scenarios.json say.

import { hang } from "./hang.js";

import { die } from "./keys.js";

export async function load(key) {
  const [order] = key.split(" ");
  if (order === "fail" || order === "throw") throw new Error("told to");
  if (order === "die") await die();
  if (order === "hang") hang();
  return key;
}

export function createStream({ worker }, { streams, skips }) {
  async function* skip(_epoch, count) {
    for (const key of streams[worker].slice(count))
      yield key.startsWith("fail") ? new Error("told to") : load(key);
  }
  return { epoch: (epoch) => skip(epoch, 0), ...(skips && { skip }) };
}
