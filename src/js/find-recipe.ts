/** Gives Rust the reads that it asks for while it looks for a recipe. Where to look is Rust's choice. */

import { type Bindings, type Machine, recipeNames } from "#bindings";
import { describe, faultOf, following } from "./faults.js";
import { download, isWeb, plainOptions } from "./fetch.js";
import type { MainHost } from "./hosts/host.js";
import { DEFAULT_TIMEOUT_MS } from "./options.js";
import { type Attempt, attempt, checkFileSize, persist } from "./read.js";
import { replay } from "./replay.js";
import type { Fault, Read, RecipeOptions } from "./types.js";

/** Windows PowerShell's `>` writes UTF-16, behind a byte-order mark. */
function decode(bytes: Uint8Array): string | undefined {
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()];
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** Rust reads a refusal for itself. */
function answerOf(result: Attempt): ReturnType<Machine["get"]> {
  if (!result.reply) return JSON.stringify("fault" in result && result.fault);
  return [result.reply, "bytes" in result ? result.bytes : new Uint8Array()];
}

type Found = ReturnType<Bindings["findRecipe"]>;

/** The saved form of `options.recipe`, and whether its patch size is a guess. */
export async function findRecipe(options: RecipeOptions, host: MainHost, rust: Bindings): Promise<Found> {
  const { recipe = "jtp3", fetch, hub } = options;
  const callers = typeof fetch === "function" ? fetch : plainOptions(fetch);
  const given: Record<string, string | undefined> = { HF_ENDPOINT: hub?.endpoint, HF_TOKEN: hub?.token };
  const limits = { maxFileBytes: rust.maxRecipeBytes(), timeoutMs: DEFAULT_TIMEOUT_MS };
  const once = (read: Read) => attempt(rust, read, limits);
  let lastFault: Fault | undefined;

  const find = (place: string, text?: string) =>
    replay<ReturnType<Machine["get"]>, Found>((later) =>
      rust.findRecipe(place, text, {
        decode,
        isFolder: host.isFolder,
        keep: host.keep,
        variable: (name) => given[name] ?? host.variable(name),
        read(path) {
          try {
            return host.readFile(path, (bytes) => checkFileSize(bytes, limits.maxFileBytes));
          } catch (error) {
            return JSON.stringify(faultOf(error));
          }
        },
        get: (method, url, isCallers, token, patient) =>
          later(`${method} ${url}`, async () => {
            const own = plainOptions({ method, headers: token ? { authorization: `Bearer ${token}` } : {} });
            const read = download(url, isCallers ? callers : own);
            const result = await (patient ? persist(rust, 0, () => once(read)) : once(read));
            lastFault = "fault" in result ? result.fault : undefined;
            return answerOf(result);
          }),
      }),
    ).catch((error) => Promise.reject(following(lastFault, error)));
  const findIn = async (read: Read) => {
    const result = await once(read);
    if ("fault" in result) throw new Error(result.fault.message);
    return find(host.here(), decode(result.bytes) ?? "");
  };

  if (recipe instanceof Blob) return findIn(() => recipe);
  if (typeof recipe !== "string" && !(recipe instanceof URL))
    return find(host.here(), JSON.stringify(recipe));
  const name = String(recipe);
  if (recipeNames.includes(name) || /^hf:/i.test(name)) return find(name);
  const place = host.locate(recipe);
  if ("path" in place) return find(place.path);
  try {
    return await (isWeb(place.url) ? find(place.url) : findIn(download(place.url, callers)));
  } catch (error) {
    // In a browser, a mistyped name is a URL too.
    throw /^[\w-]*$/.test(name)
      ? new Error(`${describe(error)} (the built-in recipes are ${recipeNames.join(", ")})`)
      : error;
  }
}
