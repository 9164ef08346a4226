// WebKitGTK on a screen of its own, with as much of Puppeteer's interface as the tests use.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout } from "node:timers/promises";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export async function launchWebKit(program) {
  const screen = spawn("Xvfb", ["-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp"], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  const [display] = await once(screen.stdout, "data");
  const port = await freePort();
  // Safari gives an isolated page SharedArrayBuffer by itself. This port has to be told.
  const env = { ...process.env, DISPLAY: `:${Number(display)}`, JSC_useSharedArrayBuffer: "1" };
  const driver = spawn(program, [`--port=${port}`], { env, stdio: "ignore", detached: true });
  const stop = () => {
    if (driver.exitCode === null) process.kill(-driver.pid, "SIGKILL");
    screen.kill();
  };

  async function send(path, body) {
    const request = body && { method: "POST", body: JSON.stringify(body) };
    const response = await fetch(`http://127.0.0.1:${port}${path}`, request);
    const { value } = await response.json();
    if (!response.ok) throw new Error(`${value.error}: ${value.message}`);
    return value;
  }

  // The driver does not say when it listens.
  while (driver.exitCode === null && !(await send("/status").catch(() => false))) await setTimeout(50);
  const capabilities = { alwaysMatch: { timeouts: { script: 280_000 } } };
  const { sessionId } = await send("/session", { capabilities }).catch((error) => {
    stop();
    throw error;
  });
  const page = {
    goto: (url) => send(`/session/${sessionId}/url`, { url }),
    async evaluate(action, ...args) {
      const script = `const done = arguments[1];
        (async () => (${action})(...JSON.parse(arguments[0])))().then(
          (value) => done(JSON.stringify({ value })),
          (error) => done(JSON.stringify({ error: error + "\\n" + error?.stack })));`;
      const answer = await send(`/session/${sessionId}/execute/async`, {
        script,
        args: [JSON.stringify(args)],
      });
      const { value, error } = JSON.parse(answer);
      if (error) throw new Error(error);
      return value;
    },
  };
  return { newPage: async () => page, close: async () => stop() };
}
