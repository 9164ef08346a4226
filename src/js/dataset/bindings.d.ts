/** What src/wasm/dataset exports. A fault is thrown as its JSON, and any other error as an `Error`. */

declare module "#dataset-bindings" {
  import type { Machine, RgbaPicture } from "#bindings";

  /** A URL that a dataset names is not `trusted` with credentials. */
  export type Place = { path: string } | Remote;
  export type Remote = { url: string; trusted: boolean };
  export type Version = { len: number; tag?: string | null; modified?: string | null };
  export type StoredFile = { place: Place; version: Version };

  export interface Job<Result> {
    /** The JSON of the new questions, each as `[number, [name, ...arguments]]`; or else the result. */
    step(): string | Result;
    takeBytes(number: number): Uint8Array | undefined;
    answer(number: number, json: string, bytes: Uint8Array): void;
    fail(number: number, fault: string): void;
    free(): void;
  }

  type Fields = Record<string, unknown>;

  export interface Step {
    free(): void;
  }

  export interface Listing {
    about(hasDisk: boolean): string;
    expect(index: number): Job<[]>;
    step(options: string): Job<Step>;
    extend(step: Step): void;
    unnumbered(named: string | undefined): Job<string[]>;
    learn(field: string): Job<string[]>;
    forModel(recipe: string, wanted: string): Listing;
    peek(start: number, end: number, names: readonly string[]): Job<Fields[]>;
    isUnlisted(index: number): boolean;
    sample(index: number): [key: string, fields: Fields, file: Place | null, asDatasets: boolean];
    fetch(
      index: number,
      maxFileBytes: number,
      maxPictures: number | undefined,
      fields: Fields,
      parts: object,
    ): Job<[picture: Uint8Array, notes: string[]]>;
  }

  export interface ShardStream {
    about(): string;
    setModel(recipe: string): void;
    list(shards: Uint32Array, slice: number | undefined): Job<Listing>;
  }

  export interface OnHub {
    fileUrl(): string;
    route(want: string): HubRoute;
    pageUrl(): string;
    token(url: string): string | undefined;
    check(reply: string): void;
    addPage(reply: string, body: Uint8Array): string[] | undefined;
  }

  export interface HubRoute {
    url(): string;
    resolves(): boolean;
    hear(reply: string, from: string): boolean;
    forgetLink(): void;
    free(): void;
  }

  export interface KeptGroups {
    touch(key: string): string[];
    weigh(key: string, bytes: number): void;
    leastLeft(): number;
  }

  export interface Targets {
    fields(): string[];
    ofBatch(samples: string, infos: string, marks: string): [report: string, ...tensors: Uint8Array[]];
  }

  export interface Gauge {
    about(): string;
    room(infos: string): string;
    patchAt(rows: number, columns: number, row: number, column: number): number | undefined;
    pictures(infos: string, shapes: string, data: Uint8Array[]): RgbaPicture[][][];
  }

  export type HubMachine = Pick<Machine, "variable" | "read">;

  export interface Rules {
    default(options: { module_or_path: WebAssembly.Module }): Promise<unknown>;
    reportPanics(): void;
    useCache(options: string, machine: HubMachine, user: number): boolean;
    parquetPanicked(): string;
    parquetLayout(file: string): Job<[layout: string]>;
    parquetRows(group: string, leastLeft: number): Job<[rows: Uint8Array, starts: Uint32Array]>;
    parquetTable(file: string, bytes: Uint8Array): Job<string[]>;
    maxPageBytes(): number;
    opened(reply: string): string;
    versionOf(reply: string, len: number | undefined): string;
    checkVersion(wanted: string, found: string): void;
    hasRange(reply: string, version: string, start: number, end: number): boolean;
    checkWhole(reply: string): void;
    packedLength(budget: number, name: string, fields: string, placeholders: number): number;
    spans(lengths: Uint32Array, budget: number): string;
    planLoader(
      options: string,
      recipe: string,
      hasSampler: boolean,
      hasBatchSampler: boolean,
      variable: (name: string) => string | undefined,
    ): string;
    Targets: new (named: string | undefined, classNames: string, soft: string, recipe: string) => Targets;
    KeptGroups: new (hasDisk: boolean) => KeptGroups;
    Audit: new () => { add(index: number, info: string, rgba: Uint8Array): string };
    Gauge: { new (saved: string): Gauge; geometry(info: string): string; mixes(infos: string): string };
    Listing: Record<"open" | "start", (inputs: string, options: string) => Job<Listing>>;
    ShardStream: { open(inputs: string, options: string): Job<ShardStream> };
    OnHub: new (name: string, trusted: boolean, machine: HubMachine) => OnHub;
  }

  export function makeBindings(): Rules;
}
