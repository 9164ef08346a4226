/**
 * The messages between threads.
 *
 * The caller's thread decides what to load (with Rust's `Window`) and sends tasks to one dispatcher worker,
 * which feeds the workers that load. So prefetch and time-outs go on while the caller's thread is busy.
 */

import type { Backend } from "./hosts/host.js";
import type { Draw, Fault, Tensors, WorkerInfo } from "./types.js";

/** Where a worker finds a picture's bytes. */
export type Location = { path: string } | { url: string } | { blob: Blob } | { bytes: Uint8Array };

/** One item to load: a `Location`, or a key of the caller's source. */
export interface Job {
  input: unknown;
  draw: Draw;
}

export interface Output {
  tensors: boolean;
  picture: boolean;
}

export type Result = { item: unknown } | { fault: Fault };

/** How a tensor of one item joins those of the others in a batch. */
export type Join = "stack" | "pad" | "concatenate";

export interface Stacking {
  joins: [name: string, join: Join][];
  padding: "budget" | "longest";
}

/** One batch to load. An entry that is a fault has failed already. */
export interface Task {
  id: number;
  jobs: (Job | { fault: Fault })[];
  output: Output;
  /** Asks for the items' tensors as one batch. */
  stacking: Stacking | undefined;
}

export interface TaskResult {
  results: Result[];
  /** Empty without `stacking`. */
  tensors: Tensors;
}

export interface ImageSetup {
  kind: "images";
  module: WebAssembly.Module;
  backend: Backend;
  /** The arguments of Rust's `Engine`. */
  engine: [recipe: string, limits: string, fast: boolean];
  maxFileBytes: number;
  maxDecodingBytes: number;
  fetch: RequestInit;
}

export interface ModuleSetup {
  kind: "module";
  url: string;
  sourceOptions: unknown;
}

export interface PoolSetup {
  source: ImageSetup | ModuleSetup;
  /** At least 1. */
  workers: number;
  timeoutMs: number;
}

export interface StreamSetup {
  source: ModuleSetup;
  module: WebAssembly.Module;
  info: WorkerInfo;
  epoch: number;
  queue: number;
  /** Items per message. */
  chunk: number;
  dropLast: boolean;
  shuffle: { seed: number; buffer: number } | undefined;
  /** How often to show progress while there is nothing to send. */
  heartbeatMs: number;
}

/** A worker's first message. */
export type Start =
  | { role: "dispatcher"; setup: PoolSetup }
  | { role: "loader"; source: ImageSetup | ModuleSetup; info: WorkerInfo }
  | { role: "thread"; source: ImageSetup; memory: WebAssembly.Memory; receiver: number }
  | { role: "stream"; setup: StreamSetup };

/** Any worker's answer to `Start`. */
export type Started = { type: "ready" } | { type: "dead"; cause: string };

export type ToDispatcher =
  | { type: "task"; task: Task }
  | { type: "cancel"; ids: number[]; interrupt: boolean }
  | { type: "pause"; id: number }
  | { type: "resume" };

export type FromDispatcher =
  Started | ({ type: "done"; id: number } & TaskResult) | { type: "paused"; id: number };

export interface ToLoader extends Job {
  id: number;
  output: Output;
  /** The memory that decoding may take without asking. */
  allowance: number;
}

export type FromLoader =
  | Started
  | { type: "done"; id: number; result: Result; memoryBytes: number }
  /** The picture needs more than its allowance. Its bytes come back, so that they are fetched once. */
  | { type: "needs"; id: number; memoryBytes: number; bytes: Uint8Array };

export type ToStream =
  { type: "credit" } | { type: "skip"; epoch: number } | { type: "pause"; id: number } | { type: "resume" };

/** Each takes one credit. */
export type StreamOutput =
  | { type: "items"; epoch: number; items: unknown[] }
  | { type: "failure"; epoch: number; fault: Fault }
  | { type: "end"; epoch: number; fault: Fault | undefined };

export type FromStream = Started | StreamOutput | { type: "heartbeat" } | { type: "paused"; id: number };
