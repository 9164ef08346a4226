// A worker's `fetch`. It tells the page how each request gets on, and lets the page give up on one.

import { SILENCE_MS } from "./stalls.ts";

/** A request has started or heard from `url`; without one, it has ended. */
export type News = { request: number; url?: string; bytes?: number };

/** The package does not try again after a fault of this kind, and keeps nothing of the download. */
const stalled = () =>
  Object.assign(new Error(`the server sent nothing for ${SILENCE_MS / 1000} seconds`), { kind: "outage" });

export function watchedFetch(plain: typeof fetch, tell: (news: News) => void) {
  const running = new Map<number, AbortController>();
  let last = 0;

  const fetch: typeof plain = async (input, init = {}) => {
    const url = new URL(input instanceof Request ? input.url : input, location.href);
    if (!/^https?:$/.test(url.protocol) || (url.origin === location.origin && url.pathname.endsWith(".wasm")))
      return plain(input, init);
    const [request, controller] = [++last, new AbortController()];
    const end = () => void (running.delete(request) && tell({ request }));
    const fail = (error: unknown) => {
      end();
      throw controller.signal.reason ?? error;
    };
    init.signal?.throwIfAborted();
    init.signal?.addEventListener("abort", () => controller.abort(init.signal?.reason));
    controller.signal.addEventListener("abort", end);
    running.set(request, controller);
    tell({ request, url: url.href });

    const response = await plain(input, { ...init, signal: controller.signal }).catch(fail);
    const hasFile = init.method !== "HEAD" && [200, 206].includes(response.status);
    const reader = hasFile && response.body?.getReader();
    if (!reader) {
      end();
      return response;
    }
    const body = new ReadableStream({
      async pull(output) {
        const { value } = await reader.read().catch(fail);
        if (!value) {
          end();
          return output.close();
        }
        tell({ request, url: response.url, bytes: value.length });
        output.enqueue(value);
      },
      cancel: () => reader.cancel().finally(end),
    });
    return Object.defineProperty(new Response(body, response), "url", { value: response.url });
  };

  return { fetch, giveUp: (request: number) => running.get(request)?.abort(stalled()) };
}
