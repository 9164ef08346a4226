// Reads safetensors files, and builds the command that they are compared with.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { ROOT } from "./site.js";

export function readSafetensors(file) {
  const start = 8 + Number(file.readBigUInt64LE());
  const { __metadata__: metadata, ...header } = JSON.parse(file.subarray(8, start));
  const tensors = {};
  let end = 0;
  for (const [name, { dtype, shape, data_offsets }] of Object.entries(header).sort(
    ([, a], [, b]) => a.data_offsets[0] - b.data_offsets[0],
  )) {
    assert.equal(data_offsets[0], end, `a gap before ${name}`);
    assert.equal((start + end) % (dtype.match(/\d+/) / 8 || 1), 0, `${name} is not aligned`);
    tensors[name] = { dtype, shape, bytes: file.subarray(start + end, start + data_offsets[1]) };
    end = data_offsets[1];
  }
  assert.equal(start + end, file.length);
  return { metadata, tensors };
}

const BUILD = (process.env.PATCHFEED_BUILD ?? "build --package=patchfeed-cli").split(" ");
let built;

/** The paths of the `patchfeed` command and of the crate's library. */
export function native() {
  built ??= execFileSync("cargo", [...BUILD, "--quiet", "--message-format=json"], {
    cwd: ROOT,
    encoding: "utf8",
    maxBuffer: Infinity,
    stdio: ["ignore", "pipe", "inherit"],
  })
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter(({ target, profile }) => profile?.test === false && target.name === "patchfeed");
  return {
    command: built.find(({ executable }) => executable).executable,
    library: built.flatMap(({ filenames }) => filenames).find((name) => name.endsWith(".rlib")),
  };
}
