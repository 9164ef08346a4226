// Runs a share of the suite as a program, for runtimes without Node's test runner: main.js HOST SERVER SHARE SHARES

import process from "node:process";
import { runTest, testsFor } from "./index.js";

const [host, server, share, shares] = process.argv.slice(2);
const where = { host, backend: "isolated", server };
// Once Deno's last channel has closed, it loses the first message to the next.
const open = Object.assign(new BroadcastChannel("open"), { onmessage() {} });
for (const name of testsFor(where).filter((_, at) => at % shares === Number(share))) {
  const error = await runTest(name, where).catch((thrown) => String(thrown.stack ?? thrown));
  console.log(`result ${JSON.stringify({ name, error })}`);
}
open.close();
