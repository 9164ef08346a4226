// What the datasets have fetched, by host.

import { signal } from "@preact/signals";

const REPORT_EVERY_MS = 200;

const bytesByHost = new Map<string, number>();
export const traffic = signal<[host: string, bytes: number][]>([]);
let timer: number | undefined;

export function countFetched(url: string, bytes: number): void {
  const { host } = new URL(url);
  bytesByHost.set(host, (bytesByHost.get(host) ?? 0) + bytes);
  if (timer !== undefined) return;
  timer = setTimeout(() => {
    timer = undefined;
    traffic.value = [...bytesByHost].sort(([, a], [, b]) => b - a);
  }, REPORT_EVERY_MS);
}

export function forgetTraffic(): void {
  bytesByHost.clear();
  traffic.value = [];
}
