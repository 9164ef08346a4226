/** How many cores this process may keep busy. Node 20's own count ignores a container's CPU quota. */

import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";

const ROOT = "/sys/fs/cgroup";

/** Empty where there is no such file, as outside Linux, or where it may not be read. */
function read(path: string): string {
  try {
    return readFileSync(path, "utf8").trim();
  } catch {
    return "";
  }
}

/** The group and all above it. A container may see its own group as the root, and the others not at all. */
function lineage(group: string): string[] {
  const names = group.split("/");
  return names.map((_, at) => names.slice(0, at + 1).join("/"));
}

/** The quotas, in cores, of one line of /proc/self/cgroup. A group without one gives NaN or a negative. */
function quotas(line: string): number[] {
  const [, controllers, group] = /^\d+:([^:]*):(.*)$/.exec(line) ?? [];
  if (group === undefined || (controllers && !controllers.split(",").includes("cpu"))) return [];
  return lineage(group).map((path) => {
    const [quota, period] = controllers
      ? ["quota", "period"].map((name) => read(`${ROOT}/${controllers}${path}/cpu.cfs_${name}_us`))
      : read(`${ROOT}${path}/cpu.max`).split(" ");
    return Number(quota) / Number(period);
  });
}

/** Rounded down, as Rust's standard library does for the native pool. */
export function cores(): number {
  const limits = read("/proc/self/cgroup").split("\n").flatMap(quotas);
  return Math.max(1, Math.floor(Math.min(availableParallelism(), ...limits.filter((limit) => limit > 0))));
}
