/** Checks the names and types of options. Whether their values work together is mostly for Rust to say. */

import type { WorkerOptions } from "./types.js";

/** What an option must be, and a test for it. */
export type Rule = [expected: string, test: (value: unknown, name: string) => boolean];

/** One rule for each option of `T`. */
export type Rules<T> = Record<keyof T, Rule>;

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;

export const whole = (least: number, most = Number.MAX_SAFE_INTEGER): Rule => [
  `a whole number from ${least} to ${most === Number.MAX_SAFE_INTEGER ? "2^53 - 1" : most}`,
  (value) => Number.isInteger(value) && (value as number) >= least && (value as number) <= most,
];
export const U32 = 2 ** 32 - 1;
export const anything: Rule = ["anything", () => true];
export const boolean: Rule = ["true or false", (value) => typeof value === "boolean"];
export const number: Rule = ["a number", Number.isFinite];
export const seconds: Rule = ["0 or more seconds", (value) => typeof value === "number" && value >= 0];
export const text: Rule = ["a string", (value) => typeof value === "string"];
export const callback: Rule = ["a function", (value) => typeof value === "function"];
export const object: Rule = ["an object", isObject];
export const place: Rule = [
  "a string or a URL",
  (value) => typeof value === "string" || value instanceof URL,
];
export const signal: Rule = ["an AbortSignal", (value) => isObject(value) && "throwIfAborted" in value];
export const oneOf = (...values: unknown[]): Rule => [
  values.map((value) => JSON.stringify(value)).join(" or "),
  (value) => values.includes(value),
];
export const either = (a: Rule, b: Rule): Rule => [
  `${a[0]}, or ${b[0]}`,
  (value, name) => a[1](value, name) || b[1](value, name),
];
export const nested = (rules: Record<string, Rule>, required: string[] = []): Rule => [
  `an object with ${Object.keys(rules).join(", ")}`,
  (value, name) => isObject(value) && check(value, rules, required, `${name}.`),
];

export const workerRules = {
  workers: whole(0, 1024),
  timeoutMs: ["a number above 0", (value) => typeof value === "number" && value > 0],
  workerUrl: place,
  wasmUrl: place,
} satisfies Record<string, Rule>;

function show(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  return isObject(value) || typeof value === "function" ? `this ${typeof value}` : String(value);
}

/** Throws unless every option is known and of its type. `undefined` counts as left out. */
export function check(
  options: object,
  rules: Record<string, Rule>,
  required: string[] = [],
  prefix = "",
): true {
  if (!isObject(options)) throw new TypeError(`the options must be an object, not ${show(options)}`);
  for (const name of new Set([...Object.keys(options), ...required])) {
    const value: unknown = Reflect.get(options, name);
    if (value === undefined && !required.includes(name)) continue;
    const rule = Object.hasOwn(rules, name) ? rules[name] : undefined;
    if (!rule) {
      throw new TypeError(
        `${prefix}${name} is not an option here; these are: ${Object.keys(rules).join(", ")}`,
      );
    }
    if (!rule[1](value, prefix + name)) {
      throw new TypeError(`${prefix}${name} must be ${rule[0]}, not ${show(value)}`);
    }
  }
  return true;
}

export function refuse(condition: unknown, why: string): void {
  if (condition) throw new TypeError(why);
}

/** Options as JSON, with `maxSide` as `max_side`. */
export function underRustNames(options: object): string {
  const renamed = Object.entries(options).map(([name, value]) => [
    name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
    value,
  ]);
  return JSON.stringify(Object.fromEntries(renamed));
}

export const DEFAULT_TIMEOUT_MS = 60_000;

/** The time-out to apply. Nothing can interrupt the calling thread. */
export function timeoutFor(workers: number, options: WorkerOptions): number {
  if (workers > 0) return options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
  refuse(Number.isFinite(options.timeoutMs), "timeoutMs needs at least one worker");
  refuse(options.workerUrl !== undefined, "workerUrl needs at least one worker");
  return Number.POSITIVE_INFINITY;
}

/** Of Rust's `Wanted`, which checks the words. */
export const targetRules = { target: text, task: text, boxFormat: text, objectMasks: boolean };
