/** What src/wasm exports. scripts/build wraps wasm-bindgen's glue so that each call makes a fresh copy of it. */

declare module "#bindings" {
  export interface Engine {
    /** A report in JSON, then the bytes of each tensor and of the picture. */
    run(file: Uint8Array, request: string): Reply;
  }

  export type Reply = [report: string, ...buffers: Uint8Array<ArrayBuffer>[]];

  /** Gives an epoch's indices, its batches, or the text of its failure. */
  export type Sampler = (epoch: number) => Float64Array | Float64Array[] | string;

  export interface Schedule {
    admit(sampler: Sampler): Float64Array | undefined;
    finish(id: number): void;
    begin(): void;
    take(): number | "wait" | "end";
    setEpoch(epoch: number): void;
    floor(): number;
    batches(): number;
    position(): string;
    free(): void;
  }

  export interface ShuffleBuffer {
    push(item: number): number | undefined;
    pop(): number | undefined;
    free(): void;
  }

  export interface Merge {
    turn(): number | undefined;
    took(): void;
    ended(): void;
    free(): void;
  }

  export interface Bindings {
    default(options: { module_or_path: WebAssembly.Module }): Promise<{ memory: WebAssembly.Memory }>;
    reportPanics(): void;
    completeLimits(limits: string): string;
    namedRecipe(name: string): string;
    readRecipe(text: string, model: string | undefined): string;
    finishRecipe(saved: string, changes: string): string;
    pictures(saved: string, shapes: string, data: Uint8Array[]): [number, number, Uint8Array<ArrayBuffer>][];
    Engine: new (recipe: string, limits: string, fast: boolean) => Engine;
    Schedule: new (settings: string, weights: Float64Array, sampler: Sampler) => Schedule;
    ShuffleBuffer: new (capacity: number, seed: number, epoch: number, worker: number) => ShuffleBuffer;
    Merge: {
      new (workers: number): Merge;
      queueItems(batches: number, batchSize: number, workers: number): number;
    };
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
    spawn(id: number, file: Uint8Array, request: string): void;
  }

  /** Stands in for wasm-bindgen-rayon's own script, which cannot tell when a thread fails. */
  export type StartWorkers = (
    module: WebAssembly.Module,
    memory: WebAssembly.Memory,
    builder: { receiver(): number; build(): void },
  ) => Promise<void>;

  export function makeBindings(startWorkers?: StartWorkers): SharedBindings;
}
