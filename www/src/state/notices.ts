// The banners above the views. Each topic has one at most, and its owner takes it down when the cause is gone.

import { signal } from "@preact/signals";

export type Topic = "address" | "input" | "model" | "download";

export interface Notice {
  text: string;
  retry?: () => void;
}

export const notices = signal<Partial<Record<Topic, Notice>>>({});

/** Without a text, it takes the topic's banner down. */
export function notify(topic: Topic, text: string, retry?: () => void): void {
  const { [topic]: old, ...others } = notices.peek();
  if (text) notices.value = { ...others, [topic]: { text, retry } };
  else if (old) notices.value = others;
}
