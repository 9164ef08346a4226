// A stream of this worker's share of `items`, some of which say what it should do.

import { die } from "./keys.js";

export function createStream({ worker, workers }, { items, channel: id, failToStart }) {
  if (failToStart) throw new Error("no socket");
  const channel = id && new BroadcastChannel(id);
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
          if (item === "spin") for (;;);
        }
        yield item === "epochs" ? epochsRun : item === "function" ? () => {} : item;
      }
    },
  };
}
