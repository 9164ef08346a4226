/** What finding a recipe needs of Node's file system. */

import { randomUUID } from "node:crypto";
import { mkdirSync, renameSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { faultOf } from "../faults.js";

export function isFolder(path: string): boolean | undefined {
  try {
    return statSync(path).isDirectory();
  } catch (error) {
    return faultOf(error).kind === "not_found" ? undefined : false;
  }
}

/** It appears whole or not at all, since Python may be reading the same cache. */
export function keep(path: string, bytes: Uint8Array, target: string | undefined): void {
  const draft = `${path}.${randomUUID()}.incomplete`;
  try {
    mkdirSync(dirname(path), { recursive: true });
    try {
      if (target && process.platform !== "win32") symlinkSync(target, draft);
      else writeFileSync(draft, bytes);
      renameSync(draft, path);
    } finally {
      rmSync(draft, { force: true });
    }
  } catch {
    // The file is fetched again next time.
  }
}
