// One page for every bundler. It uses each of the package's files.

import { createPool } from "patchfeed";
import { bmp } from "../suite/pictures.js";

async function run() {
  const tokens = {};
  for (const backend of ["isolated", "shared"]) {
    const pool = await createPool({ backend, workers: 2 });
    tokens[backend] = (await pool.load([bmp(48, 32)]))[0].info.tokens;
    await pool.close();
  }
  const module = new Blob(["export const load = (key) => 2 * key;"], { type: "text/javascript" });
  const pool = await createPool({ source: URL.createObjectURL(module), workers: 1 });
  return { ...tokens, source: (await pool.load([3]))[0].item };
}

run().then(
  (result) => Object.assign(globalThis, { result }),
  (error) => Object.assign(globalThis, { result: String(error) }),
);
