/// <reference lib="esnext.disposable" preserve="true" />

/** The public types. Every entry point exports all of them. */

// Items

/** The step at which an item failed. */
export type Stage = "read" | "limits" | "decode" | "resize" | "timeout" | "worker";

/** What happened to it, whatever the stage. docs/loader.md explains each. */
export type Kind =
  | "not_found"
  | "denied"
  | "unavailable"
  | "changed"
  | "cut_short"
  | "damaged"
  | "unsupported"
  | "too_large"
  | "mismatch"
  | "timed_out"
  | "crashed"
  | "outage"
  | "other";

/** Why one item did not load. */
export interface Fault {
  stage: Stage;
  kind: Kind;
  message: string;
}

/** A file's bytes. They are copied as they are handed over, so the buffer can be used again at once. */
export type Bytes = Uint8Array | ArrayBufferLike;

/** A decoded picture, such as an `ImageData`: rows from top to bottom, with straight alpha. */
export interface Pixels extends Size {
  data: Uint8Array | Uint8ClampedArray;
  /** 1 to 4: grey, grey and alpha, RGB or RGBA. Default: 4. */
  channels?: number | undefined;
  /** The bytes from one row to the next. Default: no gap. */
  stride?: number | undefined;
}

/** What a browser can draw. It is taken as it looks when it is handed over, and stays yours to close. */
export type Drawable = InstanceOf<
  "ImageBitmap" | "VideoFrame" | "OffscreenCanvas" | `HTML${"Canvas" | "Image" | "Video"}Element`
>;

/** `never` in a program that has no DOM types. */
type InstanceOf<Name> = Name extends keyof typeof globalThis
  ? (typeof globalThis)[Name] extends { prototype: infer T }
    ? T
    : never
  : never;

/** A path (Node), a URL, a File, a Blob, a file's bytes, or pixels. In a browser every string is a URL. */
export type ImageSource = string | URL | Blob | Bytes | Pixels | Drawable;

/**
 * Your own way to get one file. It is called on your thread when the picture's turn comes, and again if it fails
 * for a passing reason. `signal` aborts once the bytes are no longer wanted.
 */
export type Read = (context: {
  signal: AbortSignal;
  maxFileBytes: number;
  maxPictures?: number | undefined;
}) => Awaitable<Bytes | Blob | Response>;

type Awaitable<T> = T | Promise<T>;

/** The values that travel with a picture: its label, caption or boxes. */
export type Fields = Record<string, unknown>;

/** A picture under a key of your choice. Any other property counts as a field too. */
export interface Sample {
  key: string;
  data: ImageSource | Read;
  fields?: Fields | undefined;
  /** Opens it as a dataset by name does: upright, and with its alpha left to the model's processor. */
  asDatasets?: boolean | undefined;
}

/** One picture. */
export type Input = ImageSource | Sample;

/** The path or URL as given, a File's name, or a nameless input's index. */
export type ImageKey = string | number;

/** The key of this type of input. */
export type KeyOf<I> = I extends string | URL | File | Sample ? string : I extends Blob ? ImageKey : number;

/** The three arguments of onnxruntime's `new Tensor(type, data, dims)`. Floats of 16 bits come as their bits. */
export type Tensor =
  | { type: "uint8" | "bool"; data: Uint8Array; dims: number[] }
  | { type: "int16"; data: Int16Array; dims: number[] }
  | { type: "int32"; data: Int32Array; dims: number[] }
  | { type: "int64"; data: BigInt64Array; dims: number[] }
  | { type: "float16" | "bfloat16"; data: Uint16Array; dims: number[] }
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

export interface Margins {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

export interface Grid {
  rows: number;
  columns: number;
}

/** Blend onto black or white, or keep the colours under it. */
export type Alpha = "black" | "white" | "drop";

/** What was done to one picture, in the order of the fields. */
export interface Info {
  /** Such as "jpeg" or "png", as told by the content; "raw" for pixels. */
  format: string;
  /** The EXIF orientation that was applied, 1 to 8. It is 1 if the recipe ignores orientation. */
  orientation: number;
  /** The picture's size once upright. */
  source: Size;
  /** Whether an ICC profile was converted to sRGB. */
  profile: boolean;
  /** What became of transparency. Null if the picture had none. */
  alpha: Alpha | null;
  /** What `augment` drew. The rest is then about the picture that these steps leave. */
  steps: Step[];
  /** The part of the picture that was resized: all of it, but for `randomCrop` or trimmed margins. */
  region: Rect;
  /** Whether that was turned clockwise, to lie as the canvas does. */
  turned: boolean;
  /** The fill that was put around it before the resize. */
  border: Margins;
  resized: Size;
  /** The part of the resized picture that was kept. */
  crop: Rect;
  /** Whether it was then mirrored left to right. */
  flip: boolean;
  /** The fill that was put around `crop`, to make the canvas. */
  padding: Margins;
  /** The zeros around the canvas in its tensor. A batch may add more, on the right and below. */
  zeros: Margins;
  /** The tiles down and across the canvas, if the recipe has tiles. */
  tile_grid: Grid | null;
  /** Those tiles and any thumbnail, in the order of their tensors. `rect` is the part of the canvas that one shows. */
  tiles: { rect: Rect; size: Size; thumbnail: boolean; padding: Margins }[];
  /** The patches in the canvas. */
  grid: Grid;
  /** Patches that are not padding; with tiles, those of all of them. */
  tokens: number;
  /** The places that it takes in a language model's text: its tokens, once the recipe's squares of them are merged. */
  placeholders: number;
  /** Which of `seqLens` was drawn. */
  seq_len: number | null;
  /** What it drew of `mixup` and `cutmix`. A batch takes the draw of its first picture. */
  mixing: { share: number; cut: Point | null } | null;
  /** Which of a clip's frames it is, its place among those chosen, and how many they are. */
  frame: { number: number; place: number; count: number } | null;
  /** The same for each further view that `augment` makes. */
  views: Info[];
  /** The same for each picture, if the sample is a list. Then only their sums, `tokens` and `placeholders`, say more. */
  pictures: Info[] | null;
}

/** What one sample of a batch was mixed with. */
export interface Mixed {
  /** The other sample's place in the batch. */
  partner: number;
  /** The weight of the sample's own class in its target. */
  weight: number;
  /** The part of the picture that was mixed, and the partner's part that it was mixed with. */
  rect: Rect;
  partner_rect: Rect;
  /** The share of its own that it kept there: 0 under CutMix. */
  kept: number;
}

/** How the bytes of `dtype: "u8"` become floats: `table[256 * channel + byte]`, and 0 for padding. */
export interface Levels {
  /** The name of the tensor of pixels. */
  pixels: string;
  table: Float32Array;
  /** The channel of each place along the axis of that tensor which `laterAxes` others follow. */
  channels: number[];
  laterAxes: number;
  /** The tensor that is 0 for padding, if there is any. It has every axis but that one. */
  mask: string | null;
}

/** RGBA pixels, for `new ImageData(data, width, height)`. */
export interface Picture extends Size {
  data: Uint8ClampedArray<ArrayBuffer>;
}

/** What a picture loads to. */
export interface Patches {
  tensors: Tensors;
  info: Info;
  /** What the model sees or, with tiles, the canvas that they are cut from. Present with `picture: true`. */
  picture?: Picture;
  /** In its place, if the sample is a list. `tensors` are then a batch of its pictures. */
  pictures?: Picture[];
  /** Its boxes or its mask, if its dataset was opened with a `target` or a `task`. */
  marks?: Marks;
}

/** A class's number for each pixel, row by row. It is -1 where a step added the pixel. */
export interface Mask {
  width: number;
  height: number;
  data: Int32Array;
}

/** What is left of a picture's boxes or mask on the model's input. */
export interface Marks {
  /** Every object, also those that a crop removed. */
  objects: {
    /** What messages call it, such as `annotation 17`. */
    name: string;
    class: number;
    /** Its left, top, right and bottom in the upright picture. */
    source: Box;
    /** The same in the model's input, unless nothing of it is left there. */
    box: Box | null;
    /** With `objectMasks`: 1 where it is. */
    mask?: Mask;
  }[];
  mask?: Mask;
  /** The same for the upright picture. Present with `picture: true`. */
  sourceMask?: Mask;
}

/** What the model's own processor returns beside the pixels. */
export interface Targets {
  /**
   * Each sample's class, as int64 or as a row of float32 weights; or each pixel's. For a detector, a list with each
   * sample's `class_labels`, `boxes`, `area`, `iscrowd`, `image_id`, `size` and `orig_size`.
   */
  labels?: Tensor | Tensors[];
  /** For a model such as Mask2Former: each sample's segments, and their classes. */
  mask_labels?: Tensor[];
  class_labels?: Tensor[];
}

export interface Failure<Key = ImageKey> {
  ok: false;
  key: Key;
  error: Fault;
}

/** One picture's result. */
export type Outcome<Key = ImageKey> = (({ ok: true; key: Key } & Patches) | Failure<Key>) & {
  fields: Fields;
};

/** One key's result from your own source. */
export type SourceOutcome<Key, Item> = { ok: true; key: Key; item: Item } | Failure<Key>;

// Recipes

export type Resampler = "pillow" | "pillow12" | "torchvision";

/**
 * A name from `recipeNames`; a model on the hub, as `hf://OWNER/NAME[@REVISION]`; a parsed config or saved recipe;
 * or the URL of either file or of a model's folder. Node also takes the path of one.
 */
export type RecipeSource = string | URL | Blob | object;

type Range = [least: number, most: number];

/** As torchvision's RandomResizedCrop. A range that is left out is the recipe's, or else 0.08 to 1, and 3/4 to 4/3. */
export type Crop = boolean | { scale?: Range | undefined; ratio?: Range | undefined };

/** One operation on a picture: `op`, and its numbers. docs/augmentation.md lists them. */
export interface Step {
  op: string;
  [key: string]: unknown;
}

/** The standard training recipes, and timm's strings for RandAugment. */
export type AugmentName = "timm" | "deit" | "deit3" | "mae" | "trivial" | "dino" | `rand${string}`;

type Steps = readonly (Step | AugmentName)[];
type Views = { views: number; steps: Steps | AugmentName };

/** Training-time choices, for one view or for several. They depend on the seed, the epoch and the index alone. */
export type Augment = AugmentName | Steps | Views | readonly (Steps | Views)[] | CropAndFlip;

/** `randomCrop` and `flip` in one. */
export interface CropAndFlip {
  randomResizedCrop?: Crop | undefined;
  /** The probability of a left-right mirror. */
  horizontalFlip?: number | undefined;
}

export interface RecipeOptions {
  /** Default: "jtp3". */
  recipe?: RecipeSource | undefined;
  patchSize?: number | undefined;
  /** The budget of patches per picture. */
  maxSeqLen?: number | undefined;
  resampler?: Resampler | undefined;
  /** A number is the least share of the picture's area, and a range the least and the most. */
  randomCrop?: Crop | number | Range | undefined;
  /** The probability of a left-right mirror. */
  flip?: number | undefined;
  /** The steps to draw for each picture, in place of those two. */
  augment?: Augment | undefined;
  /** Blends each picture with another of its batch, by shares from the beta distribution of this parameter. */
  mixup?: number | undefined;
  /** The same for pasting a box of the other picture. */
  cutmix?: number | undefined;
  /** Each batch draws one of these in place of `maxSeqLen`, and `batchTokens` then gives its size. */
  seqLens?: readonly number[] | undefined;
  /** For a recipe of clips, such as "MODEL#video": how many frames the model's rule chooses of each. */
  frames?: number | "all" | undefined;
  /** The type of the float tensors; "u8" leaves the pixels as bytes. Default: the recipe's own. */
  dtype?: "f32" | "f16" | "bf16" | "u8" | undefined;
  /** For `hf://` names. In Node these override HF_ENDPOINT and HF_TOKEN. */
  hub?: { endpoint?: string | undefined; token?: string | undefined } | undefined;
  /** How the URLs that you name are fetched. Its headers never follow a redirect to another origin. */
  fetch?: FetchOptions | Fetch | undefined;
  /** Where the WASM file is, if a bundler or CDN moved it. */
  wasmUrl?: string | URL | undefined;
}

/** The file's own pixels, the picture once upright, the model's input, or one tile of that. */
export type Space = "stored" | "upright" | "model" | { tile: number };

export type Point = [x: number, y: number];
export type Box = [left: number, top: number, right: number, bottom: number];

/** A checked recipe. `JSON.stringify` saves it, in the versioned form that every host reads. */
export interface Recipe {
  readonly patchSize: number;
  /** Whether no config named the patch size. The tensors do not depend on it then, but `tokens` and `grid` do. */
  readonly guessesPatchSize: boolean;
  /** The budget of patches, which is also the padded length. Null where the recipe has none. */
  readonly maxSeqLen: number | null;
  readonly seqLens: readonly number[];
  /** Patches are listed in squares of this side; 1 is row by row. */
  readonly mergeSize: number;
  readonly resampler: Resampler;
  readonly filter: "bilinear" | "bicubic" | "lanczos" | "nearest";
  readonly alpha: Alpha;
  toJSON(): Record<string, unknown>;
  /** The pictures in one item's or one batch's tensors. It runs on the calling thread. */
  pictures(tensors: Tensors): Picture[];
  /** The tokens of an upright picture of this size. It throws if the recipe would refuse the picture. */
  tokens(size: Size): number;
  /** The numbers of the frames that the model takes of a video, so that only those need be decoded. */
  chooseFrames(video: Video): number[];
  /** For each result and each of its views, every step from the upright picture to its bytes. */
  steps(infos: readonly Info[]): Step[][][];
  /** What a shader needs to normalise the bytes of `dtype: "u8"`. */
  levels(): Levels;
  /** Where a point of one of a result's spaces lies in another. Pixel (0, 0) reaches from 0 to 1. */
  mapPoint(info: Info, point: Readonly<Point>, from: Space, to: Space): Point;
  mapBox(info: Info, box: Readonly<Box>, from: Space, to: Space): Box;
  /** The same map, as the six arguments of a canvas's `setTransform`. */
  transform(info: Info, from: Space, to: Space): [number, number, number, number, number, number];
}

export type LoadRecipe = (options?: RecipeOptions) => Promise<Recipe>;

// Datasets

/** A path (Node), a URL or a File. A path or URL may be a pattern, or a folder. */
export type DatasetInput = string | URL | File;
export type DatasetInputs = DatasetInput | Iterable<DatasetInput>;

export interface DatasetOptions extends Pick<RecipeOptions, "fetch" | "hub" | "wasmUrl"> {
  /**
   * The column, or the tar member's extension, that holds the picture. In a tar, `"*"` or `"*.jpg"` makes one sample of
   * all such pictures whose names agree up to the first dot.
   */
  imageColumn?: string | undefined;
  /** The extensions of the tar members, such as `npy`, whose bytes come with each sample of `createLoader`. */
  parts?: string[] | undefined;
  /** Makes a tar's `json` members fields as the values that they spell, and not as text. */
  parseJson?: boolean | undefined;
  /** The field, column, tar member or folder of the classes, boxes or masks. Default: the only one that suits the model. */
  target?: string | undefined;
  /** What to look for when no `target` is named: boxes, a mask, or either. `createLoader` takes it from the model. */
  task?: "detection" | "segmentation" | "any" | undefined;
  /** What a box's numbers are. A final `n` means shares of the picture. Default: `cxcywhn` in YOLO's files, else `xywh`. */
  boxFormat?: `${"xywh" | "xyxy" | "cxcywh" | "yxyx"}${"" | "n"}` | undefined;
  /** Gives each box its object's mask, from polygons or run lengths. */
  objectMasks?: boolean | undefined;
  /** Makes the name of the folder that directly holds a picture its field `label`. */
  labels?: boolean | undefined;
  /** One of a dataset's variants. Without it, the default one is taken. */
  config?: string | undefined;
  /** One of its parts, or `"all"`, which gives each sample the field `split`. With several, a loader needs it. */
  split?: string | undefined;
  /** In Node, the folder that remote files are kept in, or `false`. Default: `patchfeed/data` in `XDG_CACHE_HOME`. */
  cache?: string | boolean | undefined;
  /** The most that the cache may hold. Default: 50 GiB. */
  cacheBytes?: number | undefined;
  /** For `openDataset`: lists only the first shard, or the first megabytes of a remote tar. `more` lists on. */
  lazy?: boolean | undefined;
  /** The seconds that the listing, and `read`, wait for the dataset's own store while it is away. Default: 600. */
  patience?: number | undefined;
  /** Hears of each request as it starts, with 0 bytes, and of each piece of a reply, by its URL after redirects. */
  onFetch?: ((fetched: { url: string; bytes: number }) => void) | undefined;
  /** Files that a table may name. They are not inputs themselves. */
  files?: Iterable<File> | undefined;
  /** Gives the File to read in the place of one that was given. With it, a large folder can be listed from empty ones. */
  openFile?: ((file: File) => Promise<File>) | undefined;
  /** Rejects the call, and stops the listing. */
  signal?: AbortSignal | undefined;
  /** Where the WASM file for datasets is, if a bundler or CDN moved it. */
  datasetWasmUrl?: string | URL | undefined;
}

/** Numbered samples. The fields of those in a tar or Parquet file come with their outcomes. */
export interface Dataset extends Iterable<Sample> {
  readonly length: number;
  /** What was left out or guessed, as lines to show. Loading may add more. */
  readonly notes: readonly string[];
  /** The inputs that do not exist. Each is also a sample that fails. */
  readonly missing: readonly string[];
  /** The archives and tables that could not be listed, or not to their end. Each is also a sample that fails. */
  readonly unlisted: readonly (Fault & { key: string })[];
  /** The variants of a dataset by name. Other inputs have none. */
  readonly configs: readonly string[];
  /** All the splits of its config, whichever was taken. */
  readonly splits: readonly string[];
  /** The class names of the field `label`, or else of the only field that has any, by number. */
  readonly classes: readonly string[] | undefined;
  /** The class names of every field that has any. */
  readonly classNames: Readonly<Record<string, readonly string[]>>;
  /** The fields in which a loader looks for a sample's class. */
  readonly classFields: readonly string[];
  /** The first index of each row group, if there are any: a loader's `blocks`. */
  readonly blocks: readonly number[] | undefined;
  /** How many of those a shuffle mixes at a time: a loader's `window`. */
  readonly window: number | undefined;
  /** Whether all samples are listed. Only a `lazy` dataset starts without. */
  readonly complete: boolean;
  at(index: number): Sample | undefined;
  /** Lists one more file, 16 Parquet footers or 4 MiB of a remote tar. Indices stay, and an abort adds nothing. */
  more(options?: { signal?: AbortSignal | undefined }): Promise<void>;
  /** One sample's file and all of its fields, without a pool. It tries again as a pool does. */
  read(index: number, options?: { signal?: AbortSignal | undefined }): Promise<Contents>;
  /** The fields of the samples from `start` up to `end`, with at least their `classFields`. It reads no picture. */
  classesOf(start: number, end: number, options?: { signal?: AbortSignal | undefined }): Promise<Fields[]>;
}

/** What `openDataset` and `loadRecipe` reject with. */
export interface OpenError extends Error {
  /** That of the read whose failure led to it. */
  kind?: Kind;
  /** The values that would settle an option. */
  choices?: { option: "image_column" | "config" | "split"; among: string[] };
}

/** A failure that is not `listed` stands for an input that could not be listed, and only a new listing mends it. */
export type Contents = (
  | {
      ok: true;
      key: string;
      data: Blob | Uint8Array<ArrayBuffer>;
      asDatasets: boolean;
      /** The file of each picture, if the sample has other parts than one picture. `data` is then only for a pool. */
      pictures?: Uint8Array<ArrayBuffer>[];
    }
  | (Failure<string> & { listed: boolean })
) & { fields: Fields };

/** What is wrong with a picture that loads, as `patchfeed check` has it. `of` is the index that it was first seen at. */
export type Finding =
  | { problem: "flat"; colour: [number, number, number]; transparent: boolean }
  | { problem: "duplicate"; of: number };

/** Finds flat pictures and exact duplicates. It keeps a hash and an index for each picture. */
export interface Audit {
  /** Takes an outcome that loaded with `picture: true`. A random crop or flip hides duplicates. */
  add(index: number, loaded: Pick<Patches, "info" | "picture">): Finding | undefined;
}

export type AuditOptions = Pick<DatasetOptions, "datasetWasmUrl">;
export type CreateAudit = (options?: AuditOptions) => Promise<Audit>;

/** Where one view of a picture lies. */
export interface Geometry {
  /** That of the model's input without its zeros or, with tiles, of the canvas that they are cut from. */
  size: Size;
  /** That of the picture as its file holds it. */
  stored: Size;
  /** The picture within the model's input. */
  content: Rect;
  /** The corners of the part of the upright picture that the model sees. */
  kept: Point[];
  /** The share of the picture's area that it does not see. */
  cut: number;
}

/** What a batch's tensors take. */
export interface Room {
  bytes: number;
  /** The area of their pixels, in patches. */
  patches: number;
  /** As much of that as shows a picture. The rest is padding: fill, zeros, empty patches and empty tiles. */
  filled: number;
}

/** Says what a recipe does to pictures, for a program that shows it. It runs on the calling thread. */
export interface Gauge {
  /** The same recipe without its random steps, if it has any. */
  readonly plain: object | null;
  /** The value of `maxSeqLen` that it has, if that option applies to it. */
  readonly budget: number | null;
  readonly hasTiles: boolean;
  readonly hasClips: boolean;
  /** The `task` that `createLoader` takes from it. */
  readonly task: "detection" | "segmentation" | null;
  /** Whether it has a `randomCrop`, and a `flip`. */
  readonly crops: boolean;
  readonly flips: boolean;
  /** Whether a batch pads each picture up to its largest, so that one alone shows too little padding. */
  readonly padsToBatch: boolean;
  /** The tensors that mark padding. A plane has rows and columns, and any other is a sequence. */
  readonly masks: readonly { name: string; isPlane: boolean }[];
  /** The standard training recipes. */
  readonly augmentNames: readonly string[];
  geometry(info: Info): Geometry;
  /** Of these samples in one batch. Their headers' infos are enough. */
  room(infos: readonly Info[]): Room;
  /** What each sample of a batch is mixed with. */
  mixes(infos: readonly Info[]): Mixed[];
  /** The place in the sequence of the patch at this row and column. */
  patchAt(grid: Grid, row: number, column: number): number | undefined;
  /** For each picture of these samples, and for each of its views, its picture or its tiles. */
  pictures(infos: readonly Info[], tensors: Tensors): Picture[][][];
}

export type CreateGauge = (recipe: Recipe, options?: AuditOptions) => Promise<Gauge>;

/** Shards that are opened only as a loader reaches them. */
export interface Shards {
  /** How many there are. */
  readonly shards: number;
  readonly notes: readonly string[];
}

export type OpenDataset = (input: DatasetInputs, options?: DatasetOptions) => Promise<Dataset>;
export type OpenShards = (input: DatasetInputs, options?: DatasetOptions) => Promise<Shards>;

/** Where a loader stands in a stream of shards. Plain JSON, the same as Rust's. */
export interface ShardPosition {
  version: number;
  seed: number | null;
  shards: number;
  names?: number | null | undefined;
  rank: [rank: number, world: number];
  epoch: number;
  window?: number | undefined;
  batch?: number | undefined;
  part: number;
  done?: number | undefined;
  within: Position | null;
}

export interface ShardOptions
  extends Pick<
      LoaderOptions,
      | "batchSize"
      | "batchTokens"
      | "shuffle"
      | "window"
      | "shard"
      | "dropLast"
      | "evenBatches"
      | "prefetch"
      | "epochs"
      | "signal"
    >,
    FailureOptions {
  resume?: ShardPosition | undefined;
}

/** It cannot know its length, and its indices count within a few shards. */
export interface ShardLoader<B = Batch<string>, Single = Outcome<string>>
  extends Omit<Loader<B, Single>, "length" | "position"> {
  position(): ShardPosition;
}

// Pools

export type FetchOptions = Omit<RequestInit, "body" | "signal" | "window">;

/** Stands in for the global `fetch`, on your thread. What it sends along a redirect is its own choice. */
export type Fetch = (
  url: string,
  init: { headers: [string, string][]; signal: AbortSignal },
) => Promise<Response>;

/** docs/formats.md gives the defaults. */
export interface Limits {
  maxPixels?: number | undefined;
  maxSide?: number | undefined;
  /** The pictures in one sample. Default: 256. */
  maxPictures?: number | undefined;
  /** One file, or all the files of one sample. */
  maxFileBytes?: number | undefined;
  maxMetadataBytes?: number | undefined;
  /** One item's tensors. */
  maxOutputBytes?: number | undefined;
  /** What all of a pool's workers may hold for decoding at one time. */
  maxDecodingBytes?: number | undefined;
}

export interface WorkerOptions {
  /** Default: all cores. 0 loads on the calling thread. */
  workers?: number | undefined;
  /** Per item, from its start. Default: 60,000. `Infinity` turns it off. */
  timeoutMs?: number | undefined;
  /** Where the worker's script is, if a bundler or CDN moved it. */
  workerUrl?: string | URL | undefined;
  /** Where the WASM file is, if a bundler or CDN moved it. */
  wasmUrl?: string | URL | undefined;
}

export interface PoolOptions extends RecipeOptions, WorkerOptions, Limits {
  /** Gives up exact pixels for speed. They are then close to Python's, not equal. */
  fast?: boolean | undefined;
  /** How many downloads and `data` functions may be under way, whatever the number of workers. */
  reads?: number | undefined;
  /** What may lie between reading and decoding. */
  maxReadBytes?: number | undefined;
  /** The seconds that a read waits for the dataset's own store while it is away. Default: 600. */
  patience?: number | undefined;
  /** Default: "isolated". "shared" needs a cross-origin-isolated page. */
  backend?: "isolated" | "shared" | undefined;
  /** Where the shared backend's WASM file is, if a bundler or CDN moved it. */
  sharedWasmUrl?: string | URL | undefined;
  /** Where the WASM file for AVIF and the other rare formats is, if a bundler or CDN moved it. */
  formatsWasmUrl?: string | URL | undefined;
  /** The URL of a `DecoderModule`. Node also takes a path. */
  decoder?: string | URL | undefined;
}

/** What your own decoder exports. Each worker imports it, and asks it about every file first. */
export interface DecoderModule {
  /** Gives upright sRGB pixels, or nothing to leave the file to patchfeed. What it throws is that file's failure. */
  decode(file: Uint8Array): Awaitable<(Pixels & { format?: string | undefined }) | undefined>;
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
  /** Of an iterable that has no length or size: how many inputs it has given so far. */
  total: number;
}

export interface LoadOptions {
  /** Rejects the call. A worker that is still on one of its items a second later is replaced. */
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
  /** For random augmentation. A call that names none of these three draws anew; otherwise the rest are 0. */
  seed?: number | undefined;
  epoch?: number | undefined;
  /** The first input's index. */
  index?: number | undefined;
}

export interface EachOptions extends LoadOptions {
  /** `false` gives each result as soon as it is ready. Either way, 16 inputs a worker are taken ahead. */
  inOrder?: boolean | undefined;
}

/** What the workers make of each picture. */
export interface OutputOptions {
  /** Adds `picture` to each result. */
  picture?: boolean | undefined;
  /** `false` reads the header alone, which gives `info` and nothing else. */
  decode?: boolean | undefined;
  /** `false` leaves `tensors` empty. */
  tensors?: boolean | undefined;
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

export type Inputs<I> = Iterable<I> | AsyncIterable<I>;

/** Workers that turn pictures into tensors. */
/** A video, before any of it is decoded. Rules that choose frames by time need `fps`. */
export interface Video {
  /** How many it has. */
  frames: number;
  fps?: number | undefined;
  /** In seconds. */
  duration?: number | undefined;
}

export interface ClipOptions extends Omit<LoadOptions, "onProgress">, Omit<Video, "frames"> {
  /** Takes all of the frames, as for those of `chooseFrames`. Otherwise the recipe may choose among them. */
  chosen?: boolean | undefined;
}

/** The tensors of a batch of one clip, and what was done to each frame; or the first frame that failed. */
export type ClipOutcome = { ok: true; tensors: Tensors; infos: Info[] } | Failure<ImageKey>;

export interface Pool extends PoolBase {
  readonly recipe: Recipe;
  /** One outcome per input, in input order. */
  load<I extends Input>(
    inputs: Inputs<I>,
    options?: LoadOptions & OutputOptions,
  ): Promise<Outcome<KeyOf<I>>[]>;
  /** One clip, under a recipe of clips. Its frames share one draw, and load on all workers. */
  loadClip(frames: readonly Input[], options?: ClipOptions): Promise<ClipOutcome>;
  /** As `load`, one at a time. Only a few inputs are taken and loaded ahead, so there may be no end to them. */
  each<I extends Input>(
    inputs: Inputs<I>,
    options?: EachOptions & OutputOptions,
  ): AsyncIterableIterator<Outcome<KeyOf<I>> & { index: number }>;
  loader<Collated>(
    shards: Shards,
    options: ShardOptions & OutputOptions & { collate: Collate<Patches, Collated> },
  ): ShardLoader<CollatedBatch<string, Collated> & { fields: Fields[] }, never>;
  loader(shards: Shards, options?: ShardOptions & StackOptions): ShardLoader;
  loader<Collated, I extends Input = Input>(
    inputs: Iterable<I>,
    options: LoaderOptions & OutputOptions & { collate: Collate<Patches, Collated> },
  ): Loader<CollatedBatch<KeyOf<I>, Collated> & { fields: Fields[] }, never>;
  loader<I extends Input>(
    inputs: Iterable<I>,
    options?: LoaderOptions & StackOptions,
  ): Loader<Batch<KeyOf<I>>, Outcome<KeyOf<I>>>;
}

/** Workers that run your own source. */
export interface SourcePool<Key, Item> extends PoolBase {
  load(keys: Inputs<Key>, options?: LoadOptions): Promise<SourceOutcome<Key, Item>[]>;
  each(
    keys: Inputs<Key>,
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
  /** The kind of order that `next` counts in. Another kind refuses the position. */
  order?: string | { tokens: number } | { mix: number } | null | undefined;
  window?: number | undefined;
  shape?: number | undefined;
}

export interface Shard {
  rank: number;
  world: number;
}

/** A loader of batches logs its first failures, and throws once they are too many. */
export interface FailureOptions {
  /** The share of an epoch's samples that may fail, if they are over 16. Default: 0.1. */
  maxFailures?: number | undefined;
  /** For a loop that reads each batch's `errors`: none is logged, or ends an epoch. */
  keepGoing?: boolean | undefined;
}

export interface LoaderOptions extends FailureOptions {
  /** Default: 1. */
  batchSize?: number | undefined;
  /** Batches of like-sized pictures, whose number times their most tokens is within this. Headers are read first. */
  batchTokens?: number | undefined;
  /** The seed of a shuffle that is new each epoch. */
  shuffle?: number | undefined;
  /** The first index of each run of inputs that are read together. */
  blocks?: readonly number[] | undefined;
  /** How many of those runs, or shards of a stream, a shuffle mixes at a time. Default: the dataset's, else 3. */
  window?: number | undefined;
  /** The seed of `weighted`, of samplers and of random augmentation, where there is no `shuffle`. */
  seed?: number | undefined;
  /** Each input comes so many times in a row, with another draw each time. The epoch stays as long. */
  repeatEach?: number | undefined;
  shard?: Shard | undefined;
  dropLast?: boolean | undefined;
  /** Gives a rank that would be one batch short an empty batch, so that all take equally many steps. */
  evenBatches?: boolean | undefined;
  /** Batches loaded ahead, in total. "epoch" is a whole epoch. */
  prefetch?: number | "epoch" | undefined;
  /** `false` gives each batch as soon as it is ready. */
  inOrder?: boolean | undefined;
  /** Epochs from this one on are empty, so nothing is loaded ahead for them. */
  epochs?: number | undefined;
  resume?: Position | undefined;
  /** An epoch's indices. The same epoch must always give the same ones. */
  sampler?: ((epoch: number, seed: number) => Iterable<number>) | undefined;
  /** An epoch's batches of indices. The same epoch must always give the same ones. */
  batchSampler?: ((epoch: number, seed: number) => Iterable<Iterable<number>>) | undefined;
  /** Draws `samples` keys an epoch (default: as many as there are), by one weight per key. */
  weighted?:
    | { weights: ArrayLike<number>; samples?: number | undefined; replacement?: boolean | undefined }
    | undefined;
  /** Closes the loader. */
  signal?: AbortSignal | undefined;
}

/** Makes a batch's value from its good items, on the consumer. */
export type Collate<Item, Collated> = (items: Item[]) => Collated | Promise<Collated>;

/** How pictures' tensors are stacked when there is no `collate`. */
export interface StackOptions {
  /** Default: "budget", or "longest" with `batchTokens`. */
  padding?: "budget" | "longest" | undefined;
  /** Gives the memory for one tensor of one batch: at least `byteLength` bytes, aligned for its type. */
  into?: Into | undefined;
}

export type Into = (tensor: {
  name: string;
  type: Tensor["type"];
  dims: number[];
  byteLength: number;
}) => ArrayBufferLike | ArrayBufferView;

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

export interface Batch<Key = ImageKey> extends BatchBase<Key> {
  /** Empty if no item is good. */
  tensors: Tensors;
  infos: Info[];
  fields: Fields[];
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
  /** The wait for the first batch, which prefetch cannot hide. */
  firstWaitMs: number;
  /** The consumer's waits since then. Near `elapsedMs`, the loader is the bottleneck. */
  waitedMs: number;
  /** From the first batch to the latest. */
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
  /** It still answers once the loader is closed or aborted. */
  position(): Position;
  /** Drops what was loaded ahead, and makes this epoch the next. */
  setEpoch(epoch: number): void;
  stats(): Stats;
  /** Pauses the whole pool. */
  pause(): Promise<Pause>;
  /** Drops what was loaded ahead. The pool stays open. */
  close(): Promise<void>;
}

// From names to tensors

/** Each has the name and the default that it has in Rust and Python. */
export interface CreateLoaderOptions
  extends PoolOptions,
    Omit<DatasetOptions, "lazy">,
    Pick<StackOptions, "padding">,
    Pick<LoaderOptions, "batchTokens" | "shuffle" | "seed" | "dropLast" | "epochs" | "maxFailures">,
    Pick<LoaderOptions, "window" | "sampler" | "batchSampler" | "repeatEach"> {
  /** Default: 32. */
  batchSize?: number | undefined;
  /** `"auto"` asks the launcher, and `false` takes all of the data. Under a launcher of several ranks, it must be given. */
  shard?: Shard | "auto" | false | undefined;
  /** Default: `true`. */
  evenBatches?: boolean | undefined;
  /** Has other samples take the places of those that fail or are missing, marked as `repeats`. */
  fullBatches?: boolean | undefined;
  /** Packs samples end to end into rows of so many tokens. It reads every header first. A longer sample fails. */
  packTokens?: number | undefined;
  /** How many such rows a batch has. Default: 1. */
  packRows?: number | undefined;
  textTokens?: TextTokens | undefined;
  /** Draws `numSamples` samples an epoch (default: as many as there are), by one weight for each. */
  weights?: ArrayLike<number> | undefined;
  /** Takes each input as a dataset, which gives this share of an epoch's `numSamples`. */
  mix?: number[] | undefined;
  /** Of a stream, the most samples that an epoch has. */
  numSamples?: number | undefined;
  /** Default: `true`. */
  replacement?: boolean | undefined;
  /** Gives each batch as soon as it is ready. */
  asReady?: boolean | undefined;
  /** Batches loaded ahead, in total. */
  prefetch?: number | undefined;
  /** Takes the inputs as a stream of shards, which starts at once. */
  stream?: boolean | undefined;
  /** Moves this share of each sample's weight to all classes, and so makes `labels` rows of weights. */
  labelSmoothing?: number | undefined;
  /** How many weights such a row has. Default: as many as the dataset names classes. */
  numClasses?: number | undefined;
  resume?: Position | ShardPosition | undefined;
}

/** Each sample's tokens beside its pictures': a function of its fields, a field's name, a list, or one number for all. */
export type TextTokens = ((fields: Fields) => number) | string | ArrayLike<number> | number;

/** Where one sample's tokens lie in the rows of a packed batch. */
export interface Span {
  row: number;
  offset: number;
  length: number;
}

export interface TensorBatch extends Batch<string> {
  /** What the model should answer, if the samples have classes, boxes or masks. */
  targets: Targets;
  /** For each sample and each of its views, every step from the upright picture to its bytes. */
  readonly steps: Step[][][];
  /** What each sample was then mixed with, under `mixup` or `cutmix`. */
  mixes: Mixed[];
  /** How many pictures each sample has. In the tensors they stand one after the other. */
  pictureCounts: number[];
  /** How many places each sample's pictures take in a language model's text. */
  tokenCounts: number[];
  /** With `packTokens`, where each sample lies in the batch's rows. */
  spans: Span[];
  /** Each sample's bytes that the option `parts` names. */
  parts: Record<string, Uint8Array>[];
  /** Whether each sample only fills a place, and comes in its own place too. Leave these out of a score. */
  repeats: boolean[];
}

/** Each `for await` over it is one epoch. */
export interface TensorLoader extends AsyncIterable<TensorBatch>, AsyncDisposable {
  /** A stream has neither of these two. */
  readonly dataset: Dataset | undefined;
  readonly length: number | undefined;
  readonly recipe: Recipe;
  [Symbol.asyncIterator](): AsyncIterableIterator<TensorBatch>;
  position(): Position | ShardPosition;
  setEpoch(epoch: number): void;
  stats(): Stats;
  /** Stops its workers. */
  close(): Promise<void>;
}

export type CreateLoader = (
  inputs: DatasetInputs | Dataset,
  options?: CreateLoaderOptions,
) => Promise<TensorLoader>;

// Streams

/** What a stream's module exports. */
export interface StreamModule<Item> {
  /** Runs once on each worker, which should take only its share of the data. */
  createStream(worker: WorkerInfo, sourceOptions: unknown): Stream<Item> | Promise<Stream<Item>>;
}

/** Items in sequence. It keeps its state from one epoch to the next. */
export interface Stream<Item> {
  /** An `Error` that it yields is one item's failure. */
  epoch(epoch: number): Entries<Item>;
  /** The same without its first `count` entries. With it, a throw, a hang or a crash costs one entry. */
  skip?(epoch: number, count: number): Entries<Item>;
}

export type Entries<Item> = Iterable<Item | Error> | AsyncIterable<Item | Error>;

export interface StreamOptions extends WorkerOptions {
  /** The URL of a `StreamModule`. Node also takes a path. */
  source: string | URL;
  /** Cloned to each worker, for the module's `createStream`. */
  sourceOptions?: unknown;
  /** Default: 1. 0 runs the stream on the calling thread. */
  workers?: number | undefined;
  /** How many batches may wait: per worker if they are made there, or else in all. Default: 4. */
  queue?: number | undefined;
  /** Default: 1. */
  batchSize?: number | undefined;
  /** Batch in each worker, or after the round-robin merge (the default). */
  batchIn?: "worker" | "consumer" | undefined;
  dropLast?: boolean | undefined;
  /** Shuffles each worker's items through a buffer of `buffer` items, anew each epoch. */
  shuffle?: { seed: number; buffer: number } | undefined;
}

export interface StreamBatch<Item> {
  epoch: number;
  items: Item[];
  /** A stream that throws, hangs or dies is reported here too. */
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
