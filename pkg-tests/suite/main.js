// Runs the whole suite as a program, for runtimes without Node's test runner: main.js HOST SERVER

import process from "node:process";
import { runTest, testsFor } from "./index.js";

const where = { host: process.argv[2], backend: "isolated", server: process.argv[3] };
for (const name of testsFor(where)) {
  const error = await runTest(name, where).catch((thrown) => String(thrown.stack ?? thrown));
  console.log(`result ${JSON.stringify({ name, error })}`);
}
