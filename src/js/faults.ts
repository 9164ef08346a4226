/** Turns whatever was thrown into a message or a fault. */

import type { Fault, Kind, Stage } from "./types.js";

/** An error that knows its stage and kind. */
export class FaultError extends Error {
  readonly isPatchfeedFaultError = true;

  /** dist/datasets.js has a copy of this class, whose instances count too. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return Object(value).isPatchfeedFaultError === true;
  }

  constructor(readonly fault: Fault) {
    super(fault.message);
  }

  get kind(): Kind {
    return this.fault.kind;
  }
}

export const faultError = (stage: Stage, kind: Kind, message: string) =>
  new FaultError({ stage, kind, message });

/** The `code` of Node's errors and the `name` of the web's, by kind. */
const SPELLINGS: Record<Kind, string[]> = {
  not_found: ["ENOENT", "ENOTDIR", "NotFoundError"],
  denied: ["EACCES", "EPERM", "NotAllowedError", "SecurityError"],
  unavailable: [
    ...["EMFILE", "ENFILE", "EBUSY", "ESTALE", "EPIPE", "EAI_AGAIN", "UND_ERR_SOCKET", "NetworkError"],
    ...["ECONNREFUSED", "ECONNRESET", "ECONNABORTED", "EHOSTUNREACH", "ENETUNREACH", "ENETDOWN"],
  ],
  changed: ["NotReadableError"],
  cut_short: [],
  damaged: [],
  unsupported: ["EISDIR"],
  too_large: ["EFBIG", "ERR_FS_FILE_TOO_LARGE"],
  mismatch: [],
  timed_out: ["ETIMEDOUT", "TimeoutError"],
  crashed: [],
  outage: [],
  other: [],
};

/** The caller's own errors may name their kind. */
function kindOf(thrown: unknown): Kind {
  const { kind, code, name, cause } = Object(thrown);
  const marks = [code, name, cause?.code];
  const kinds = Object.keys(SPELLINGS) as Kind[];
  return kinds.find((own) => own === kind || marks.some((mark) => SPELLINGS[own].includes(mark))) ?? "other";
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
  if (thrown instanceof FaultError) return thrown.fault;
  return { stage: "read", kind: kindOf(thrown), message: describe(thrown) };
}

/** An error that directly follows a read that failed has that read's `kind`. */
export const following = (fault: Fault | undefined, error: unknown) =>
  fault && error instanceof Error && !("kind" in error) ? Object.assign(error, { kind: fault.kind }) : error;

export const died = (cause: string): Fault => ({
  stage: "worker",
  kind: "crashed",
  message: `the worker died: ${cause}`,
});

export const timedOut = (ms: number): Fault => ({
  stage: "timeout",
  kind: "timed_out",
  message: `not done after ${ms} ms; raise timeoutMs if it needs longer`,
});

export const cannotLeave = (error: unknown): Fault => ({
  stage: "worker",
  kind: "unsupported",
  message: `the item cannot leave its worker: ${describe(error)}`,
});

export function closedError(): Error {
  return new Error("used after close");
}

export function discardedError(): Error {
  return new Error("this epoch was discarded when the next one began");
}
