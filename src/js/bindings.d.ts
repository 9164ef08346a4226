/** What src/wasm exports. scripts/build wraps wasm-bindgen's glue so that each call makes a fresh copy of it. */

declare module "#bindings" {
  export interface Engine {
    run(request: string, inputs: Uint8Array[]): Reply;
  }

  export type RgbaPicture = [width: number, height: number, bytes: Uint8Array<ArrayBuffer>];

  /** A report in JSON, the bytes of each tensor, and last the picture: in RGBA, or in Rust's own 8 bits. */
  export type Reply = [report: string, ...buffers: (Uint8Array<ArrayBuffer> | RgbaPicture[])[]];

  /** What finding a recipe needs. A string in place of bytes is a fault's JSON. */
  export interface Machine {
    variable(name: string): string | undefined;
    decode(bytes: Uint8Array): string | undefined;
    isFolder(path: string): boolean | undefined;
    read(path: string): Uint8Array | string;
    /** `callers` says whether the caller's `fetch` option applies, and `patient` whether to try again. */
    get(
      method: "GET" | "HEAD",
      url: string,
      callers: boolean,
      token: string | undefined,
      patient: boolean,
    ): [reply: string, body: Uint8Array] | string;
    keep(path: string, bytes: Uint8Array, target: string | undefined): void;
  }

  /** Gives an epoch's indices, its batches, or the text of its failure. */
  export type Sampler = (epoch: number) => Float64Array | Float64Array[] | string;

  /** A list of held inputs, or a dataset. */
  export type Numbered = {
    at(index: number): unknown;
    /** The input will be loaded soon, unless `signal` aborts. */
    expect?(index: number, signal: AbortSignal): void;
  };

  /** For each sample: what it is among, and in `draws` its seed, epoch and index. */
  export type Ticket = [id: number, epoch: number, lists: Numbered[], draws: Float64Array];

  export interface Schedule {
    admit(sampler: Sampler): Ticket | undefined;
    wanted(): string | undefined;
    supply(inputs: Numbered, about: string, tokens: Uint32Array): void;
    ahead(): [Numbered, index: number][];
    withhold(why: string): void;
    standIn(id: number): Ticket | undefined;
    finish(id: number, outage: string | undefined): void;
    begin(): void;
    take(): number | "wait" | "end";
    setEpoch(epoch: number): void;
    floor(): number;
    batches(): number | undefined;
    samples(): number | undefined;
    position(): string;
  }

  /** `deliver` and `end` give the error that ends the epoch. */
  export interface Failures {
    begin(resumed: string): void;
    see(key: string): void;
    deliver(
      loaded: number,
      keys: string[],
      faults: string[],
      slots: Uint32Array,
      samples: number | undefined,
    ): string | undefined;
    end(samples: number | undefined): string | undefined;
    says(): string[];
  }

  export interface Window {
    hasRoom(reads: number): boolean;
    isEmpty(): boolean;
    open(): number;
    finish(id: number): void;
    take(): number | undefined;
    free(): void;
  }

  export interface Tally {
    call(now: number): void;
    deliver(items: number, failures: number): void;
    leave(now: number): void;
    stats(): Float64Array;
  }

  export interface Ledger {
    share(workers: number): number;
    claim(bytes: number): number | undefined;
    release(id: number): void;
  }

  export interface Reads {
    hasRoom(): boolean;
    start(): void;
    giveUp(): void;
    finish(bytes: number): void;
    release(bytes: number): void;
  }

  export interface Retry {
    /** The milliseconds to wait, or the JSON of the fault that the read ends with. */
    after(fault: string, patience: Patience, nowMs: number): number | string;
    free(): void;
  }

  export interface Patience {
    renew(): void;
    says(): string | undefined;
  }

  export interface Streams {
    due(): Uint32Array;
    step(worker: number): [type: "seek" | "read", epoch: number, count: number] | undefined;
    settle(worker: number, answer: string, value: unknown): void;
    begin(): void;
    take(): "wait" | "end" | [about: string, items: unknown[]];
  }

  export interface Bindings {
    default(options: { module_or_path: WebAssembly.Module }): Promise<{ memory: WebAssembly.Memory }>;
    reportPanics(): void;
    completeLimits(limits: string): string;
    maxRecipeBytes(): number;
    findRecipe(place: string, text: string | undefined, machine: Machine): [saved: string, isGuess: boolean];
    finishRecipe(saved: string, changes: string): string;
    pictures(saved: string, shapes: string, data: Uint8Array[]): RgbaPicture[];
    steps(saved: string, infos: string): string;
    framesOf(saved: string, video: string, sample: boolean | undefined): Uint32Array;
    levels(saved: string): string;
    tokens(saved: string, width: number, height: number): number;
    mapPlace(info: string, from: string, to: string, place: Float64Array): Float64Array;
    refusal(reply: string): string | undefined;
    refusalBytes(status: number): number;
    hear(url: string, isLoose: boolean, status: number): void;
    blame(url: string, fault: string): string;
    progressBytes(): number;
    silenceMs(leftMs: number | undefined): number;
    filled(loaded: number, size: number): Uint32Array;
    Failures: new (maxShare: number | undefined) => Failures;
    Engine: new (recipe: string, limits: string, fast: boolean) => Engine;
    Schedule: new (
      settings: string,
      inputs: Numbered | undefined,
      weights: Float64Array,
      tokens: Uint32Array,
      sampler: Sampler,
    ) => Schedule;
    Window: new (workers: number, asReady: boolean) => Window;
    Tally: new () => Tally;
    Ledger: new (maxBytes: number) => Ledger;
    Reads: {
      new (reads: number, maxBytes: number | undefined): Reads;
      limit(reads: number | undefined): number;
    };
    Retry: new (label: number) => Retry;
    Patience: new (seconds?: number) => Patience;
    Streams: new (settings: string) => Streams;
  }

  export const recipeNames: string[];
  export function makeBindings(): Bindings;
}

declare module "#shared-bindings" {
  import type { Bindings, Engine, Reply } from "#bindings";

  export interface SharedBindings extends Bindings {
    initSync(options: { module: WebAssembly.Module; memory: WebAssembly.Memory }): void;
    initThreadPool(threads: number): Promise<void>;
    wbg_rayon_start_worker(receiver: number): void;
    attach(engine: Engine, report: (id: number, reply: Reply) => void): void;
    spawn(id: number, request: string, inputs: Uint8Array[]): void;
  }

  /** Stands in for wasm-bindgen-rayon's own script, which cannot tell when a thread fails. */
  export type StartWorkers = (
    module: WebAssembly.Module,
    memory: WebAssembly.Memory,
    builder: { receiver(): number; build(): void },
  ) => Promise<void>;

  export function makeBindings(startWorkers?: StartWorkers): SharedBindings;
}
