/** Asks for a URL, so that the caller's headers reach its origin and no other. */

import { describe, faultError } from "./faults.js";
import { refuse } from "./options.js";
import type { Fetch, FetchOptions, Read } from "./types.js";

/** `fetch` options in a form that can be sent to a worker. */
export type PlainOptions = Omit<FetchOptions, "headers"> & { headers: Header[] };

type Header = [name: string, value: string];
type Init = PlainOptions & { signal: AbortSignal };

/** As the Fetch standard has it. What follows stands in for its redirects, which would keep the headers. */
const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];

export function plainOptions(options: FetchOptions = {}): PlainOptions {
  refuse((options as RequestInit).signal, "fetch takes no signal here; pass it to load or loader");
  try {
    return { ...options, headers: [...new Headers(options.headers)] };
  } catch {
    // The platform's message would quote the value, which may be a secret.
    throw new TypeError("fetch.headers has a name or a value that no header may have");
  }
}

/**
 * A browser does not tell where a redirect leads. It can be told to stay within the page's origin; and beyond that,
 * it takes `Authorization` off a request that changes origin, but no other header.
 */
function followBlindly(url: string, init: Init, own: Header[]): Promise<Response> {
  const headers = [...init.headers.filter(([name]) => name === "authorization"), ...own];
  const anywhere = () => fetch(url, { ...init, headers });
  if (new URL(url).origin !== location.origin) return anywhere();
  return fetch(url, { ...init, headers: [...init.headers, ...own], mode: "same-origin" }).catch(anywhere);
}

/** `own` are the package's headers, which any server may see. */
async function follow(url: string, init: Init, own: Header[]): Promise<Response> {
  let [at, { headers }] = [new URL(url), init];
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const request = { ...init, headers: [...headers, ...own] };
    if (headers.length === 0 || (init.redirect ?? "follow") !== "follow") return fetch(at, request);
    const response = await fetch(at, { ...request, redirect: "manual" });
    if (response.type === "opaqueredirect") return followBlindly(url, init, own);
    const target = REDIRECTS.includes(response.status) && response.headers.get("location");
    if (!target) return response;
    await response.body?.cancel();
    const next = new URL(target, at);
    if (!isWeb(next.href)) throw faultError("read", "denied", `a redirect leads to a ${next.protocol} URL`);
    if (next.origin !== at.origin) headers = [];
    at = next;
  }
  throw tooManyRedirects();
}

const tooManyRedirects = () => faultError("read", "other", `more than ${MAX_REDIRECTS} redirects`);

export const isWeb = (url: string) => /^https?:/i.test(url);

/** One request for `url`. */
export function download(url: string, how: PlainOptions | Fetch, own: Header[] = []): Read {
  return async ({ signal }) => {
    const { username, password } = new URL(url);
    if (typeof how !== "function" && (username || password)) {
      throw faultError(
        "read",
        "unsupported",
        "fetch takes no login in a URL; give it an Authorization header",
      );
    }
    try {
      return await (typeof how === "function"
        ? how(url, { headers: own, signal })
        : follow(url, { ...how, signal }, own));
    } catch (error) {
      // Node tells a loop from a server that is away, and a browser does not.
      if (describe(error).endsWith("redirect count exceeded")) throw tooManyRedirects();
      // No browser tells a page which of the two it was.
      if (error instanceof TypeError && isWeb(url) && typeof how !== "function" && globalThis.location) {
        const why = "the server cannot be reached, or does not let other sites read it (CORS)";
        throw faultError("read", "unavailable", `${why}: ${error.message}`);
      }
      // That is all that `fetch` says of a server that it could not reach.
      throw error instanceof TypeError
        ? Object.assign(error, { kind: isWeb(url) ? "unavailable" : "not_found" })
        : error;
    }
  };
}
