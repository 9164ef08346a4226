// A stream of this worker's share of `items`, some of which say what it should do.

import { hang } from "./hang.js";

import { die } from "./keys.js";

export function createStream({ worker, workers }, { items, channel: id, failToStart }) {
  if (failToStart) throw new Error("no socket");
  const channel = id && new BroadcastChannel(id);
  const reused = [];
  let epochsRun = 0;
  return {
    async *epoch(epoch) {
      epochsRun++;
      for (let at = worker; at < items.length; at += workers) {
        const item = items[at];
        channel?.postMessage({ item, epoch });
        if (epoch === 0) {
          if (item === "throw") throw new Error("bad record");
          if (item === "die") await die();
          if (item === "spin") hang();
        }
        reused[0] = at;
        const special = { epochs: epochsRun, function: () => {}, reused };
        yield typeof item === "string" ? (special[item] ?? item) : item;
      }
    },
  };
}
