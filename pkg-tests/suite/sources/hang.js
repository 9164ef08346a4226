/** Never returns. Deno cannot stop a worker that spins, which would then take a core from every later test. */
export function hang() {
  for (;;) if (globalThis.Deno) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}
