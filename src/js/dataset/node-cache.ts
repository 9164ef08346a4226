/** What the disk cache needs of Node's file system. Rust's `Disk` says what each of these does. */

import { constants, lstat, mkdir, open, readdir, readFile, rm, statfs, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { sleep } from "../waiting.js";
import type { Answers } from "./job.js";

const STATS_AT_ONCE = 256;

const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code;

/** Node cannot lock a file, so a claim names its process. One that names none is being written, or is Rust's. */
async function isHeld(claim: string): Promise<boolean> {
  const pid = Number(await readFile(claim, "utf8"));
  if (!pid) return Date.now() - (await lstat(claim)).mtimeMs < 1000;
  return process.kill(pid, 0);
}

async function held(folder: string, name: string) {
  const file = await lstat(join(folder, name)).catch(() => undefined);
  if (!file?.isFile()) return [];
  const bytes = process.platform === "win32" ? file.size : file.blocks * 512;
  return { name, bytes, used: Math.floor(Math.max(file.atimeMs, file.mtimeMs, 0)) };
}

/** Windows has no number for a user, and Deno may not be allowed to tell it. */
export function user(): number {
  try {
    return process.geteuid?.() ?? 0;
  } catch {
    return 0;
  }
}

export const cache: Answers = {
  async makePrivate(folder: string) {
    await mkdir(dirname(folder), { recursive: true });
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const { uid, mode } = await lstat(folder);
    if (process.platform !== "win32" && (uid !== user() || mode & 0o077))
      throw new Error("other users can reach it");
    return {};
  },
  async readAt(path: string, start: number, end: number) {
    const file = await open(path);
    try {
      const bytes = new Uint8Array(Math.max(Math.min((await file.stat()).size, end) - start, 0));
      return { bytes: bytes.subarray(0, (await file.read(bytes, 0, bytes.length, start)).bytesRead) };
    } finally {
      await file.close();
    }
  },
  async writeAt(path: string, offset: number, bytes: Uint8Array) {
    const file = await open(path, constants.O_WRONLY | constants.O_CREAT, 0o600);
    try {
      for (let at = 0; at < bytes.length; ) {
        at += (await file.write(bytes, at, bytes.length - at, offset + at)).bytesWritten;
      }
      return {};
    } finally {
      await file.close();
    }
  },
  async claim(path: string, waitMs: number) {
    try {
      await writeFile(path, String(process.pid), { flag: "wx", mode: 0o600 });
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
      if (await isHeld(path).catch(() => false)) return sleep(waitMs).then(() => ({ json: false }));
      await writeFile(path, String(process.pid), { mode: 0o600 });
    }
    return { json: true };
  },
  async inventory(folder: string) {
    const [names, files] = [await readdir(folder), [] as object[]];
    for (let at = 0; at < names.length; at += STATS_AT_ONCE) {
      const some = names.slice(at, at + STATS_AT_ONCE).map((name) => held(folder, name));
      files.push(...(await Promise.all(some)).flat());
    }
    const disk = await statfs(folder).catch(() => undefined);
    return { json: { files, free: disk && Math.min(disk.bavail * disk.bsize, Number.MAX_SAFE_INTEGER) } };
  },
  async remove(paths: string[]) {
    for (const path of paths) await rm(path, { force: true }).catch(() => {});
    return {};
  },
  async warn(line: string) {
    console.warn(`patchfeed: ${line}`);
    return {};
  },
};
