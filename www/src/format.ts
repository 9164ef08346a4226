// Numbers and errors as the page writes them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export function count(value: number): string {
  return whole.format(value);
}

export function plural(value: number, one: string, many = `${one}s`): string {
  return `${count(value)} ${value === 1 ? one : many}`;
}

export function percent(share: number): string {
  return `${Number((share * 100).toFixed(1))}%`;
}

export function bytes(value: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const step = Math.floor(Math.log10(Math.max(1, value)) / 3);
  return `${Number((value / 1000 ** step).toPrecision(3))} ${units[step]}`;
}

export function size({ width, height }: { width: number; height: number }): string {
  return `${width} × ${height}`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Short enough to fit over a narrow bar. */
export function compact(value: number): string {
  return value < 1000 ? String(value) : `${Number((value / 1000).toPrecision(2))}k`;
}

/** `name`, or else the first of `name (2)`, `name (3)` and so on that is free. The number goes before an extension. */
export function numbered(name: string, isTaken: (name: string) => boolean): string {
  let free = name;
  for (let number = 2; isTaken(free); number++) free = name.replace(/(\.\w+)?$/, ` (${number})$1`);
  return free;
}

/** The first three names in quotes, and a count of the rest. */
export function listOf(names: string[]): string {
  const quoted = names.slice(0, 3).map((name) => `“${name}”`);
  return new Intl.ListFormat("en").format(
    names.length > 3 ? [...quoted, plural(names.length - 3, "other")] : quoted,
  );
}
