/** What datasets need of Node's file system. */

import type { BigIntStats, Dirent, Stats } from "node:fs";
import { close, openSync, read, unlinkSync, write } from "node:fs";
import { constants, open, readdir, realpath, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve, sep } from "node:path";
import { promisify } from "node:util";
import { faultError } from "../faults.js";
import type { MainHost, Scratch } from "../hosts/host.js";
import { cache, user } from "./node-cache.js";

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

const closing = new FinalizationRegistry<number>((descriptor) => close(descriptor, () => {}));

/** The file loses its name at once, so a kill leaves nothing behind. */
function scratch(): Scratch {
  const path = join(tmpdir(), `patchfeed-${crypto.randomUUID()}`);
  const descriptor = openSync(path, "wx+", 0o600);
  unlinkSync(path);
  let size = 0;
  const made: Scratch = {
    async keep(bytes) {
      const start = size;
      size += bytes.length;
      for (let at = 0; at < bytes.length; ) {
        at += (await promisify(write)(descriptor, bytes, at, bytes.length - at, start + at)).bytesWritten;
      }
      return start;
    },
    async read(start, end) {
      const bytes = new Uint8Array(end - start);
      return bytes.subarray(0, (await promisify(read)(descriptor, bytes, 0, bytes.length, start)).bytesRead);
    },
  };
  closing.register(made, descriptor);
  return made;
}

export const disk: MainHost["disk"] = {
  spell: withSlashes,
  scratch,
  cache,
  user,
  absolute: resolve,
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
