// A source whose keys say what it should do. Any other key loads to itself.

import { hang } from "./hang.js";

export function start(worker, options = {}) {
  if (options.failToStart) throw new Error("no database");
  const channel = options.channel && new BroadcastChannel(options.channel);
  const state = { worker, channel, counter: options.counter, id: Math.random(), loads: 0 };
  state.released = new Promise((resolve) => {
    if (channel) channel.onmessage = ({ data }) => data === "go" && resolve();
  });
  return state;
}

export async function load(key, { state, ...draw }) {
  state.loads++;
  if (state.counter) {
    Atomics.add(state.counter, 0, 1);
    Atomics.notify(state.counter, 0);
  }
  state.channel?.postMessage({ key, epoch: draw.epoch });
  if (key === "throw") throw new Error("no such row");
  if (key === "function") return () => {};
  if (key === "about") return { ...state.worker, id: state.id, loads: state.loads, draw };
  if (key === "held") await state.released;
  if (key === "die") await die();
  if (key === "spin") hang();
  return key;
}

export function die() {
  setTimeout(() => {
    throw new Error("out of the blue");
  });
  return new Promise(() => {});
}
