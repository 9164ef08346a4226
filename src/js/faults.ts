/** Turns whatever was thrown into a message or a fault. */

import type { Fault, Stage } from "./types.js";

/** An error that knows its stage. */
export class StageError extends Error {
  constructor(
    readonly stage: Stage,
    message: string,
  ) {
    super(message);
  }
}

export function describe(thrown: unknown): string {
  if (thrown instanceof Error) {
    // Node's "fetch failed" says why only in its cause.
    const cause = thrown.cause instanceof Error && thrown.cause.message ? `: ${thrown.cause.message}` : "";
    return (thrown.message || thrown.name) + cause;
  }
  try {
    return String(thrown);
  } catch {
    return "a value that cannot be shown was thrown";
  }
}

export function faultOf(thrown: unknown): Fault {
  return { stage: thrown instanceof StageError ? thrown.stage : "read", message: describe(thrown) };
}

export function closedError(): Error {
  return new Error("used after close");
}

export function discardedError(): Error {
  return new Error("this epoch was discarded when the next one began");
}
