/** What datasets need of Node's file system. */

import type { BigIntStats, Dirent, Stats } from "node:fs";
import { constants, open, readdir, realpath, stat } from "node:fs/promises";
import { sep } from "node:path";
import { faultError } from "../faults.js";
import type { MainHost } from "../hosts/host.js";

/** Node refuses to read 2 GiB in one call. */
const MAX_READ_BYTES = 2 ** 30;

function nodeOf(entry: Stats | Dirent) {
  if (entry.isSymbolicLink()) return "link";
  return entry.isFile() ? "file" : entry.isDirectory() ? "folder" : "special";
}

function versionOf(entry: BigIntStats) {
  if (entry.isFile()) return { len: Number(entry.size), modified: String(entry.mtimeNs) };
  throw faultError("read", "unsupported", entry.isDirectory() ? "this is a folder" : "not a regular file");
}

/** The rules know only slashes. */
const withSlashes = (path: string) => path.replaceAll(sep, "/");

export const disk: MainHost["disk"] = {
  spell: withSlashes,
  whole: (path) => path,
  node: async (path) => nodeOf(await stat(path)),
  entries: async (path) =>
    (await readdir(path, { withFileTypes: true })).map((entry) => [entry.name, nodeOf(entry)]),
  resolve: async (path) => withSlashes(await realpath(path)),
  version: async (path) => versionOf(await stat(path, { bigint: true })),
  async read(path, start, end) {
    // Otherwise a pipe that took the file's place would block for ever.
    const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const bytes = new Uint8Array(end - start);
      let filled = 0;
      while (filled < bytes.length) {
        const length = Math.min(bytes.length - filled, MAX_READ_BYTES);
        const { bytesRead } = await file.read(bytes, filled, length, start + filled);
        if (bytesRead === 0) break;
        filled += bytesRead;
      }
      // Afterwards, so that a write during the read shows.
      return { bytes: bytes.subarray(0, filled), version: versionOf(await file.stat({ bigint: true })) };
    } finally {
      await file.close();
    }
  },
};
