/**
 * The messages between threads.
 *
 * The caller's thread talks to one worker, which runs the others: a pool's dispatcher, or a stream loader's
 * conductor. So prefetch, downloads and time-outs go on while the caller's thread is busy.
 */

import type { PlainOptions } from "./fetch.js";
import type { Backend, Place } from "./hosts/host.js";
import type { Attempt, ReadLimits } from "./read.js";
import type { Draw, Fault, Info, Patches, StackOptions, StreamBatch, Tensors, WorkerInfo } from "./types.js";

// Work

/** A file's bytes or, with a shape, pixels. `format` is what the caller's decoder made those of. */
export interface Raw {
  bytes: Uint8Array;
  shape?: [width: number, height: number, channels: number, stride: number | undefined];
  format?: string | undefined;
}

export type Frame = ImageBitmap | VideoFrame;

/** Where a picture is. A worker reads the first four; the dispatcher gets the others for it. */
export type Location =
  Raw | { frame: Frame } | { path: string } | { blob: Blob } | { url: string } | { caller: true };

/** A loaded picture in 8 bits, as Rust's `Patches` comes apart. */
export interface Decoded {
  info: Info;
  pixels: Uint8Array<ArrayBuffer>;
  /** The JSON of its boxes or its mask. */
  marked?: string;
}

/** The same until it becomes tensors. It passes between four threads, and JSON does that far sooner than objects. */
export type Waiting = Omit<Decoded, "info"> & { info: string };

/** One picture's tensors, and the shapes that make them a batch of one. */
export type Complete = Patches & Pick<Decoded, "marked"> & { batchDims: number[][] };

/** A batch's tensors, and the places of the pictures that could not join it. */
export interface Stacked {
  tensors: Tensors;
  refused: [at: number, fault: Fault][];
}

/** Load a `Location`, or a key of the caller's source. */
export interface LoadJob {
  input: unknown;
  /** The frames of a clip share all of it but their place. */
  draw: Draw & { frame?: Info["frame"] };
  asDatasets?: true | undefined;
}

/** Make tensors: of one picture, or with a `padding`, of a batch. */
export interface CollateJob {
  pictures: Waiting[];
  padding?: StackOptions["padding"];
  /** Fewer pictures are repeated, up to so many. */
  fill?: number | undefined;
}

/** A job that is a fault has failed already. */
export type Job = LoadJob | CollateJob | { fault: Fault };

export interface Output {
  decode: boolean;
  tensors: boolean;
  picture: boolean;
}

export type Result = { item: unknown } | { fault: Fault };

export interface Task {
  jobs: Job[];
  output: Output;
  /** Whether pictures load to `Complete` items, and not to `Waiting` ones. */
  complete: boolean;
}

// Starting

export interface ImageSetup {
  kind: "images";
  module: WebAssembly.Module;
  /** Where the module of every format is. */
  formats: Place;
  backend: Backend;
  /** The arguments of Rust's `Engine`. */
  engine: [recipe: string, limits: string, fast: boolean];
  maxFileBytes: number;
  /** The URL of the caller's `DecoderModule`. */
  decoder: string | undefined;
}

export interface ModuleSetup {
  kind: "module";
  url: string;
  sourceOptions: unknown;
}

/** What the worker that runs the others needs. */
interface CrewSetup<Source> {
  source: Source;
  /** The one with Rust's rules. */
  module: WebAssembly.Module;
  /** At least 1. */
  workers: number;
  timeoutMs: number;
}

export interface ReadSetup extends ReadLimits {
  reads: number;
  maxReadBytes: number | undefined;
  /** In seconds. */
  patience: number | undefined;
  fetch: PlainOptions;
}

export interface PoolSetup extends CrewSetup<ImageSetup | ModuleSetup> {
  /** Pictures alone have these. */
  pictures?: { maxDecodingBytes: number; reading: ReadSetup };
}

export interface StreamSetup extends CrewSetup<ModuleSetup> {
  /** The argument of Rust's `Streams`. */
  settings: string;
}

/** A worker's first message. */
export type Start =
  | { role: "dispatcher"; setup: PoolSetup }
  | { role: "conductor"; setup: StreamSetup }
  | { role: "loader"; source: ImageSetup | ModuleSetup; info: WorkerInfo }
  | { role: "stream"; source: ModuleSetup; info: WorkerInfo }
  | { role: "thread"; source: ImageSetup; memory: WebAssembly.Memory; receiver: number };

/** Any worker's answer to `Start`. It may die later, too. */
export type Started = { type: "ready" } | { type: "dead"; cause: string };

// Between the caller's thread and the worker that runs the others. A question's `id` comes back with its answer.

export type Pausing = { type: "pause"; id: number } | { type: "resume" };

export type ToDispatcher =
  | Pausing
  | { type: "task"; id: number; task: Task }
  /** The task's pictures are wanted soon, so those that have not started should load to `Complete` items. */
  | { type: "hurry"; id: number }
  | { type: "cancel"; ids: number[]; interrupt: boolean }
  | { type: "read"; results: [read: number, result: Attempt][] };

export type ToConductor = Pausing | { type: "take"; id: number; begin: boolean };

export type FromCrew =
  | Started
  | { type: "answer"; id: number; answer?: Result[] | StreamBatch<unknown> | undefined }
  | { type: "read"; wanted: Wanted[] };

/** Only the caller's thread can get the bytes of this job. */
export type Wanted = [read: number, task: number, slot: number];

// Between that worker and the others

export type ToLoader = (LoadJob | CollateJob) &
  Omit<Task, "jobs"> & {
    id: number;
    /** The memory that decoding may take without asking. */
    allowance: number;
    /** The pictures to go on with, for as long as they are quick. A message costs more than a small one. */
    more: LoadJob[];
  };

export type FromLoader =
  /** For the job, and for as many of the others as were done. */
  | { type: "done"; id: number; results: Result[]; memoryBytes: number }
  /** The picture needs more than its allowance. It comes back, so that it is read once. */
  | { type: "needs"; id: number; memoryBytes: number; picture: Raw };

/** Go to the entry that follows `count` others, or read it. */
export interface Step {
  type: "seek" | "read";
  epoch: number;
  count: number;
}

export type FromStream =
  | { type: "sought" | "ended" | "misplaced" }
  | { type: "item"; item: unknown }
  /** A failure is one entry. After a throw, the stream is built anew. */
  | { type: "failure" | "threw"; fault: Fault };
