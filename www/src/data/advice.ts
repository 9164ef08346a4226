// The package says what went wrong, and of what kind that is. This adds what a user of the page can do about it.

import type { Fault, Kind, OpenError } from "patchfeed";
import { messageOf } from "../format.ts";

/** An error of the package as plain data, which can leave a worker. */
export type Problem = Pick<OpenError, "message" | "kind" | "choices">;

export function problemOf(error: unknown): Problem {
  const { kind, choices } = Object(error) as OpenError;
  return { message: messageOf(error), kind, choices };
}

const NO_TOKEN = "This page holds no token, so download what is private or gated, and drop it here.";
const AWAY = "If that lasts, download the file and drop it here.";
const LIMIT = "The command under Code can raise that limit.";

const HINTS: Record<"hub" | "web" | "local", Partial<Record<Kind, string>>> = {
  hub: { denied: NO_TOKEN, not_found: NO_TOKEN, too_large: LIMIT },
  web: {
    denied: "This page holds no login. Give a signed address, or download the file and drop it here.",
    unavailable: AWAY,
    outage: AWAY,
    too_large: LIMIT,
  },
  local: {
    not_found: "Drop the pictures, or their folder, for the table to find them.",
    changed: "Drop it again.",
    too_large: LIMIT,
  },
};

/** The cause, and then any advice. `place` is the address or the path of what failed. */
export function advise({ message, kind }: Problem, place: string): string {
  const hint = kind && HINTS[/^hf:/i.test(place) ? "hub" : /^\w+:\/\//.test(place) ? "web" : "local"][kind];
  return hint ? `${message}. ${hint}` : message;
}

/** A few words for each kind, where there is no room for the cause. */
export const BRIEFLY: Record<Kind, string> = {
  not_found: "Not found",
  denied: "Not allowed",
  unavailable: "Out of reach",
  changed: "Changed",
  cut_short: "Cut short",
  damaged: "Damaged",
  unsupported: "Not a known form",
  too_large: "Too large",
  mismatch: "Does not fit",
  timed_out: "Too slow",
  crashed: "Crashed",
  outage: "No answer",
  other: "Failed",
};

/** Whether another try can go better. */
export const mayPass = ({ stage, kind }: Fault) =>
  ["read", "timeout", "worker"].includes(stage) && !["damaged", "unsupported"].includes(kind);
