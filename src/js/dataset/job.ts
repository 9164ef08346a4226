/** Runs one of Rust's rules to its end, by answering what it asks. */

import type { Job } from "#dataset-bindings";
import { FaultError, faultOf, following } from "../faults.js";
import type { Answers } from "../hosts/host.js";
import type { Fault } from "../types.js";
import { Signal } from "../waiting.js";

export type { Answers };

/** Calls Rust, which throws a fault as its JSON. */
export function ruled<T>(call: () => T, lastFault?: Fault): T {
  try {
    return call();
  } catch (thrown) {
    throw typeof thrown === "string" ? new FaultError(JSON.parse(thrown)) : following(lastFault, thrown);
  }
}

export async function run<Result>(job: Job<Result>, answers: Answers): Promise<Result> {
  const [answered, arrived] = [new Signal(), [] as (() => void)[]];
  let lastFault: Fault | undefined;
  const ask = async (number: number, [name, ...question]: [string, ...never[]]) => {
    question.push(job.takeBytes(number) as never);
    try {
      const { json = null, bytes = new Uint8Array() } = await (answers[name] as Answers[string])(...question);
      lastFault = undefined;
      arrived.push(() => job.answer(number, JSON.stringify(json), bytes));
    } catch (error) {
      lastFault = faultOf(error);
      arrived.push(() => job.fail(number, JSON.stringify(faultOf(error))));
    }
    answered.raise();
  };
  for (;;) {
    const step = ruled(() => job.step(), lastFault);
    if (typeof step !== "string") {
      job.free();
      return step;
    }
    for (const [number, question] of JSON.parse(step)) ask(number, question);
    if (arrived.length === 0) await answered.next();
    for (const tell of arrived.splice(0)) tell();
  }
}
