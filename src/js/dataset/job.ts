/** Runs one of Rust's rules to its end, by answering what it asks. */

import type { Job } from "#dataset-bindings";
import { FaultError, faultOf } from "../faults.js";
import type { Fault } from "../types.js";
import { Signal } from "../waiting.js";

/** JSON, bytes or both. */
export type Answer = { json?: unknown; bytes?: Uint8Array };

/** By the questions' names. src/dataset/relay.rs says what answers each. */
export type Answers = Record<string, (...question: never[]) => Promise<Answer>>;

/** Calls Rust, which throws a fault as its JSON. `reply` is the server's, if the fault would be about that. */
export function ruled<T>(call: () => T, reply?: string): T {
  try {
    return call();
  } catch (thrown) {
    if (typeof thrown !== "string") throw thrown;
    const fault: Fault = JSON.parse(thrown);
    // Any other fault says more than its reply's status does.
    throw new FaultError(fault, fault.kind === "unavailable" ? reply : undefined);
  }
}

export async function run<Result>(job: Job<Result>, answers: Answers): Promise<Result> {
  const [answered, arrived] = [new Signal(), [] as (() => void)[]];
  let reply: string | undefined;
  const ask = async (number: number, [name, ...question]: [string, ...never[]]) => {
    try {
      const { json = null, bytes = new Uint8Array() } = await (answers[name] as Answers[string])(...question);
      arrived.push(() => job.answer(number, JSON.stringify(json), bytes));
    } catch (error) {
      reply = error instanceof FaultError ? error.reply : undefined;
      arrived.push(() => job.fail(number, JSON.stringify(faultOf(error))));
    }
    answered.raise();
  };
  for (;;) {
    const step = ruled(() => job.step(), reply);
    if (typeof step !== "string") {
      job.free();
      return step;
    }
    for (const [number, question] of JSON.parse(step)) ask(number, question);
    if (arrived.length === 0) await answered.next();
    for (const tell of arrived.splice(0)) tell();
  }
}
