/// <reference lib="esnext.disposable" preserve="true" />

/** The public types. Every entry point exports all of them. */

// Items

/** The step at which an item failed. */
export type Stage = "read" | "limits" | "decode" | "color" | "resize" | "timeout" | "worker";

/** Why one item did not load. */
export interface Fault {
  stage: Stage;
  message: string;
}

/** A path (Node), a URL, a File, a Blob, or a file's bytes. In a browser every string is a URL. */
export type ImageSource = string | URL | Blob | Uint8Array | ArrayBuffer;

/** One picture. `{ key, data }` names it as you choose. */
export type Input = ImageSource | { key: string; data: ImageSource };

/** The path or URL as given, a File's name, or a nameless input's index. */
export type ImageKey = string | number;

/** The three arguments of onnxruntime's `new Tensor(type, data, dims)`. */
export type Tensor =
  | { type: "uint8" | "bool"; data: Uint8Array; dims: number[] }
  | { type: "int16"; data: Int16Array; dims: number[] }
  | { type: "int32"; data: Int32Array; dims: number[] }
  | { type: "int64"; data: BigInt64Array; dims: number[] }
  | { type: "float32"; data: Float32Array; dims: number[] };

/** Tensors by the names that the recipe's Python library gives them. */
export type Tensors = Record<string, Tensor>;

export interface Size {
  width: number;
  height: number;
}

export interface Rect extends Size {
  x: number;
  y: number;
}

/** Blend onto black or white, or keep the colours under it. */
export type Alpha = "black" | "white" | "drop";

/** What was done to one picture, in the order of the fields. */
export interface Info {
  /** "jpeg", "png", "webp", "gif", "bmp" or "tiff", as told by the content. */
  format: string;
  /** The EXIF orientation that was applied, 1 to 8. It is 1 if the recipe ignores orientation. */
  orientation: number;
  /** The picture's size once upright. */
  source: Size;
  /** Whether an ICC profile was converted to sRGB. */
  profile: boolean;
  /** What became of transparency. Null if the picture had none. */
  alpha: Alpha | null;
  /** The part of the upright picture that was resized: all of it, but for a random crop. */
  region: Rect;
  resized: Size;
  /** The part of the resized picture that was kept. */
  crop: Rect;
  /** Whether it was then mirrored left to right. */
  flip: boolean;
  grid: { rows: number; columns: number };
  /** Patches that are not padding. */
  tokens: number;
}

/** RGBA pixels, for `new ImageData(data, width, height)`. */
export interface Picture extends Size {
  data: Uint8ClampedArray<ArrayBuffer>;
}

/** What a picture loads to. */
export interface Patches {
  tensors: Tensors;
  info: Info;
  /** What the model sees. Present with `picture: true`. */
  picture?: Picture;
}

export interface Failure<Key = ImageKey> {
  ok: false;
  key: Key;
  error: Fault;
}

/** One picture's result. */
export type Outcome = ({ ok: true; key: ImageKey } & Patches) | Failure;

/** One key's result from your own source. */
export type SourceOutcome<Key, Item> = { ok: true; key: Key; item: Item } | Failure<Key>;

// Recipes

export type Resampler = "pillow" | "pillow12" | "torchvision";

/**
 * A name from `recipeNames`; a parsed preprocessor_config.json or saved recipe; or the URL of either file
 * or of a model's folder. Node also takes the path of one.
 */
export type RecipeSource = string | URL | Blob | object;

/** Training-time choices. They depend on the seed, the epoch and the index alone. */
export interface Augment {
  /** As torchvision's RandomResizedCrop. `true` takes its ranges: scale 0.08 to 1, ratio 3/4 to 4/3. */
  randomResizedCrop?: boolean | { scale?: [number, number]; ratio?: [number, number] };
  /** The probability of a left-right mirror. */
  horizontalFlip?: number;
}

export interface RecipeOptions {
  /** Default: "jtp3". */
  recipe?: RecipeSource;
  patchSize?: number;
  /** The budget of patches per picture. */
  maxSeqLen?: number;
  resampler?: Resampler;
  augment?: Augment;
  /** Passed to every `fetch`: headers, credentials and so on. */
  fetch?: FetchOptions;
  /** Where the WASM file is, if a bundler or CDN moved it. */
  wasmUrl?: string | URL;
}

/** A checked recipe. `JSON.stringify` saves it, in the versioned form that every host reads. */
export interface Recipe {
  readonly patchSize: number;
  /** The budget of patches, which is also the padded length. Null where the recipe has none. */
  readonly maxSeqLen: number | null;
  /** Patches are listed in squares of this side; 1 is row by row. */
  readonly mergeSize: number;
  readonly resampler: Resampler;
  readonly filter: "bilinear" | "bicubic" | "lanczos";
  readonly alpha: Alpha;
  toJSON(): Record<string, unknown>;
  /** The pictures in one item's or one batch's tensors. It runs on the calling thread. */
  pictures(tensors: Tensors): Picture[];
}

export type LoadRecipe = (options?: RecipeOptions) => Promise<Recipe>;

// Pools

export type FetchOptions = Omit<RequestInit, "body" | "signal" | "window">;

/** docs/formats.md gives the defaults. */
export interface Limits {
  maxPixels?: number;
  maxSide?: number;
  maxFileBytes?: number;
  maxMetadataBytes?: number;
  /** One item's tensors. */
  maxOutputBytes?: number;
  /** What all of a pool's workers may hold for decoding at one time. */
  maxDecodingBytes?: number;
}

export interface WorkerOptions {
  /** Default: all cores. 0 loads on the calling thread. */
  workers?: number;
  /** Per item, from its start. Default: 60,000. `Infinity` turns it off. */
  timeoutMs?: number;
  /** Where the worker's script is, if a bundler or CDN moved it. */
  workerUrl?: string | URL;
  /** Where the WASM file is, if a bundler or CDN moved it. */
  wasmUrl?: string | URL;
}

export interface PoolOptions extends RecipeOptions, WorkerOptions, Limits {
  /** Gives up exact pixels for speed. They are then close to Python's, not equal. */
  fast?: boolean;
  /** Default: "isolated". "shared" needs a cross-origin-isolated page. */
  backend?: "isolated" | "shared";
  /** Where the shared backend's WASM file is, if a bundler or CDN moved it. */
  sharedWasmUrl?: string | URL;
}

export interface SourcePoolOptions extends WorkerOptions {
  /** The URL of a `SourceModule`. Node also takes a path. */
  source: string | URL;
  /** Cloned to each worker, for the module's `start`. */
  sourceOptions?: unknown;
}

export interface WorkerInfo {
  /** From 0. */
  worker: number;
  /** 1 when loading on the calling thread. */
  workers: number;
}

/** Where an item stands in a run: all that its random choices should depend on. */
export interface Draw {
  seed: number;
  epoch: number;
  index: number;
}

/** What your own source exports. Keys and items cross threads, so `structuredClone` must accept them. */
export interface SourceModule<Key, Item, State = undefined> {
  /** Runs once on each worker. */
  start?(worker: WorkerInfo, sourceOptions: unknown): State | Promise<State>;
  /** What it throws is that key's failure. */
  load(key: Key, context: Draw & { state: State }): Item | Promise<Item>;
}

export interface Progress {
  /** Failures included. */
  done: number;
  failed: number;
  total: number;
}

export interface LoadOptions {
  /** Rejects the call, and stops the work on its items. */
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
  /** For random augmentation. Default: 0. */
  seed?: number;
  /** For random augmentation. Default: 0. */
  epoch?: number;
}

export interface EachOptions extends LoadOptions {
  /** `false` gives each result as soon as it is ready. */
  inOrder?: boolean;
}

/** What the workers make of each picture. */
export interface OutputOptions {
  /** Adds `picture` to each result. */
  picture?: boolean;
  /** `false` leaves `tensors` empty. */
  tensors?: boolean;
}

/** No worker touches the source until this is resumed or disposed of. */
export interface Pause extends Disposable {
  resume(): void;
}

interface PoolBase extends AsyncDisposable {
  readonly workers: number;
  /** Resolves once the items that had started are done. */
  pause(): Promise<Pause>;
  /** Stops the workers at once. Calls that are under way reject. */
  close(): Promise<void>;
}

/** Workers that turn pictures into tensors. */
export interface Pool extends PoolBase {
  readonly recipe: Recipe;
  /** One outcome per input, in input order. */
  load(inputs: Iterable<Input>, options?: LoadOptions & OutputOptions): Promise<Outcome[]>;
  /** The same one at a time, with only a few loaded ahead. */
  each(
    inputs: Iterable<Input>,
    options?: EachOptions & OutputOptions,
  ): AsyncIterableIterator<Outcome & { index: number }>;
  loader<Collated>(
    inputs: Iterable<Input>,
    options: LoaderOptions & OutputOptions & { collate: Collate<Patches, Collated> },
  ): Loader<CollatedBatch<ImageKey, Collated>, never>;
  loader(inputs: Iterable<Input>, options?: LoaderOptions & StackOptions): Loader<Batch>;
}

/** Workers that run your own source. */
export interface SourcePool<Key, Item> extends PoolBase {
  load(keys: Iterable<Key>, options?: LoadOptions): Promise<SourceOutcome<Key, Item>[]>;
  each(
    keys: Iterable<Key>,
    options?: EachOptions,
  ): AsyncIterableIterator<SourceOutcome<Key, Item> & { index: number }>;
  loader<Collated>(
    keys: Iterable<Key>,
    options: LoaderOptions & { collate: Collate<Item, Collated> },
  ): Loader<CollatedBatch<Key, Collated>, never>;
  loader(
    keys: Iterable<Key>,
    options?: LoaderOptions,
  ): Loader<ItemBatch<Key, Item>, SourceOutcome<Key, Item>>;
}

export interface CreatePool {
  (options?: PoolOptions): Promise<Pool>;
  <Key = unknown, Item = unknown>(options: SourcePoolOptions): Promise<SourcePool<Key, Item>>;
}

// Loaders

/** Where a loader stands. Plain JSON, the same as Rust's. */
export interface Position {
  version: number;
  seed: number | null;
  len: number;
  epoch: number;
  next: number;
}

export interface Shard {
  rank: number;
  world: number;
}

export interface LoaderOptions {
  /** Default: 1. */
  batchSize?: number;
  /** The seed of a shuffle that is new each epoch. */
  shuffle?: number;
  /** The seed of `weighted`, of samplers and of random augmentation, where there is no `shuffle`. */
  seed?: number;
  shard?: Shard;
  dropLast?: boolean;
  /** Batches loaded ahead, in total. "epoch" is a whole epoch. */
  prefetch?: number | "epoch";
  /** `false` gives each batch as soon as it is ready. */
  inOrder?: boolean;
  /** Epochs from this one on are empty, so nothing is loaded ahead for them. */
  epochs?: number;
  resume?: Position;
  /** An epoch's indices. The same epoch must always give the same ones. */
  sampler?: (epoch: number, seed: number) => Iterable<number>;
  /** An epoch's batches of indices. The same epoch must always give the same ones. */
  batchSampler?: (epoch: number, seed: number) => Iterable<Iterable<number>>;
  /** Draws `samples` keys an epoch (default: as many as there are), by one weight per key. */
  weighted?: { weights: ArrayLike<number>; samples?: number; replacement?: boolean };
  /** Closes the loader. */
  signal?: AbortSignal;
}

/** Makes a batch's value from its good items, on the consumer. */
export type Collate<Item, Collated> = (items: Item[]) => Collated | Promise<Collated>;

/** How pictures' tensors are stacked when there is no `collate`. */
export interface StackOptions {
  /** Default: "budget". */
  padding?: "budget" | "longest";
  /** Gives the memory for one tensor of one batch: at least `byteLength` bytes, aligned for its type. */
  into?: (tensor: {
    name: string;
    type: Tensor["type"];
    dims: number[];
    byteLength: number;
  }) => ArrayBufferLike | ArrayBufferView;
}

export interface BatchError<Key = ImageKey> extends Fault {
  key: Key;
  index: number;
}

interface BatchBase<Key> {
  epoch: number;
  /** Of the good items. */
  keys: Key[];
  /** Where each good item is in the list of inputs. */
  indices: number[];
  errors: BatchError<Key>[];
}

export interface Batch extends BatchBase<ImageKey> {
  /** Empty if no item is good. */
  tensors: Tensors;
  infos: Info[];
}

export interface ItemBatch<Key, Item> extends BatchBase<Key> {
  items: Item[];
}

export interface CollatedBatch<Key, Collated> extends BatchBase<Key> {
  value: Collated;
}

export interface Stats {
  /** Items delivered. */
  items: number;
  /** Failures delivered. */
  failures: number;
  batches: number;
  /** Time the consumer spent waiting for batches. Near `elapsedMs`, the loader is the bottleneck. */
  waitedMs: number;
  elapsedMs: number;
}

/** Each `for await` over it is one epoch. */
export interface Loader<B = Batch, Single = Outcome> extends AsyncIterable<B>, AsyncDisposable {
  /** This rank's batches in the current epoch. */
  readonly length: number;
  /** Batches that are loaded and not yet delivered. */
  readonly ready: number;
  [Symbol.asyncIterator](): AsyncIterableIterator<B>;
  /** One epoch as single items, from a loader that was given no options for batches. */
  items(): AsyncIterableIterator<Single & { index: number; epoch: number }>;
  position(): Position;
  /** Drops what was loaded ahead, and makes this epoch the next. */
  setEpoch(epoch: number): void;
  stats(): Stats;
  /** Pauses the whole pool. */
  pause(): Promise<Pause>;
  /** Drops what was loaded ahead. The pool stays open. */
  close(): Promise<void>;
}

// Streams

/** What a stream's module exports. */
export interface StreamModule<Item> {
  /** Runs once on each worker, which should take only its share of the data. */
  createStream(worker: WorkerInfo, sourceOptions: unknown): Stream<Item> | Promise<Stream<Item>>;
}

/** Items in sequence. It keeps its state from one epoch to the next. */
export interface Stream<Item> {
  /** An `Error` that it yields is one item's failure. */
  epoch(epoch: number): Iterable<Item | Error> | AsyncIterable<Item | Error>;
}

export interface StreamOptions extends WorkerOptions {
  /** The URL of a `StreamModule`. Node also takes a path. */
  source: string | URL;
  /** Cloned to each worker, for the module's `createStream`. */
  sourceOptions?: unknown;
  /** Default: 1. 0 runs the stream on the calling thread. */
  workers?: number;
  /** How many batches may wait: per worker if they are made there, or else in all. Default: 4. */
  queue?: number;
  /** Default: 1. */
  batchSize?: number;
  /** Batch in each worker, or after the round-robin merge (the default). */
  batchIn?: "worker" | "consumer";
  dropLast?: boolean;
  /** Shuffles each worker's items through a buffer of `buffer` items, anew each epoch. */
  shuffle?: { seed: number; buffer: number };
}

export interface StreamBatch<Item> {
  epoch: number;
  items: Item[];
  /** A stream that throws, hangs or dies is reported here too, and ends its share of the epoch. */
  errors: (Fault & { worker: number })[];
}

/** Each `for await` over it is one epoch. */
export interface StreamLoader<B> extends AsyncIterable<B>, AsyncDisposable {
  [Symbol.asyncIterator](): AsyncIterableIterator<B>;
  /** Always throws: only a stream itself knows where it stands. */
  position(): never;
  stats(): Stats;
  pause(): Promise<Pause>;
  close(): Promise<void>;
}

export interface CreateStreamLoader {
  <Item, Collated>(
    options: StreamOptions & { collate: Collate<Item, Collated> },
  ): Promise<StreamLoader<Omit<StreamBatch<Item>, "items"> & { value: Collated }>>;
  <Item = unknown>(options: StreamOptions): Promise<StreamLoader<StreamBatch<Item>>>;
}
