/** Lets Rust's rules, which ask for what they need and cannot wait, run on reads that take time. */

import type { Fault } from "./types.js";

const NOT_YET = JSON.stringify({ stage: "read", kind: "other", message: "not read yet" } satisfies Fault);

/** Gives what `get` resolved to if that is known by now, and otherwise the JSON of a fault. */
export type Later<Answer> = (name: string, get: () => Promise<Answer>) => Answer | string;

/** Runs `rule` again and again, each time with one more answer, until it lacks none. */
export async function replay<Answer, Result>(rule: (later: Later<Answer>) => Result): Promise<Result> {
  const known = new Map<string, Answer>();
  for (;;) {
    let missing: Promise<unknown> | undefined;
    try {
      const result = rule((name, get) => {
        if (!known.has(name)) missing ??= get().then((answer) => known.set(name, answer));
        return known.get(name) ?? NOT_YET;
      });
      if (!missing) return result;
    } catch (error) {
      if (!missing) throw error;
    }
    await missing;
  }
}
