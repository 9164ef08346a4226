// What a browser costs, from Linux's /proc.

import { existsSync, readdirSync, readFileSync } from "node:fs";

const MS_PER_TICK = 10;

/** The CPU time and the memory (proportional set size) of a process and all its descendants. */
export function usage(pid) {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
    const total = {
      cpuMs: (Number(stat[11]) + Number(stat[12])) * MS_PER_TICK,
      mb: Number(/^Pss: +(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))[1]) / 1024,
    };
    const lists = readdirSync(`/proc/${pid}/task`).map((task) => `/proc/${pid}/task/${task}/children`);
    const children = lists
      .filter(existsSync)
      .flatMap((list) => readFileSync(list, "utf8").match(/\d+/g) ?? []);
    for (const { cpuMs, mb } of children.map(usage))
      Object.assign(total, { cpuMs: total.cpuMs + cpuMs, mb: total.mb + mb });
    return total;
  } catch {
    // It has exited, or there is no /proc.
    return { cpuMs: 0, mb: 0 };
  }
}
