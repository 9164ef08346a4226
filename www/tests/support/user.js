// What a user does on the page and sees of it, in either browser. Controls are found by the names that they show.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const DEADLINE_MS = Number(process.env.PATCHFEED_DEADLINE_MS ?? 60_000);

/** Tries until `attempt` no longer throws. */
async function persist(attempt) {
  const deadline = Date.now() + DEADLINE_MS;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(40);
    }
  }
}

/** Reads again until it gives `expected`, or text that matches it. */
export function eventually(read, expected) {
  return persist(async () => {
    const found = await read();
    if (expected instanceof RegExp) assert.match(String(found), expected);
    else assert.deepEqual(found, expected);
  });
}

/** Runs in the page. An open dialog hides all else, and controls still move while a model starts. */
function findControl(selector, name) {
  if (document.querySelector("[aria-busy=true]")) return undefined;
  const scope = document.querySelector("dialog[open]") ?? document;
  const nameOf = (control) => control.ariaLabel ?? (control.labels?.[0] ?? control).textContent.trim();
  const controls = [...scope.querySelectorAll(selector)].filter(
    (one) => !one.disabled && one.checkVisibility(),
  );
  return controls.find((control) => name === undefined || nameOf(control) === name);
}

/** Runs in the page. */
function pickInPage(picker, contents) {
  const files = contents.map(([path, base64]) => {
    const file = new File([Uint8Array.fromBase64(base64)], path.split("/").at(-1), { lastModified: 0 });
    return Object.defineProperty(file, "webkitRelativePath", { value: path });
  });
  Object.defineProperty(picker, "files", { value: files, configurable: true });
  picker.dispatchEvent(new Event("change", { bubbles: true }));
}

export class User {
  constructor(page, browser) {
    this.page = page;
    this.browser = browser;
  }

  #use(selector, name, action) {
    return persist(async () => {
      const control = (await this.page.evaluateHandle(findControl, selector, name ?? undefined)).asElement();
      assert.ok(control, `there is no ${selector} ${name ?? ""}`);
      return action(control);
    });
  }

  click(name) {
    return this.#use("button, summary, [type=checkbox]", name, (control) => control.click());
  }

  clickOn(selector) {
    return this.#use(selector, undefined, (control) => control.click());
  }

  choose(name, value) {
    return this.#use("select", name, async (control) =>
      assert.deepEqual(await control.select(value), [value]),
    );
  }

  /** Types over a field's text, key by key, and ends with the key `last`. */
  async type(name, text, last = "Enter") {
    await this.#use("input:not([type=range]), textarea", name, (control) =>
      control.evaluate((field) => {
        field.focus();
        field.select();
      }),
    );
    await this.page.keyboard.type(text);
    if (last) await this.press(last);
  }

  /** Puts long text in a field at once. */
  fill(name, text) {
    return this.#use("input, textarea", name, (control) =>
      control.evaluate((field, value) => void Object.assign(field, { value }), text),
    );
  }

  value(name) {
    return this.#use("input:not([type=range]), select", name, (control) =>
      control.evaluate(({ value }) => value),
    );
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  async pick(paths, picker = "files") {
    await (await this.page.waitForSelector(`input[name=${picker}]`)).uploadFile(...paths);
  }

  /** Drops files or folders, as the desktop does. Only Chromium can be made to; Firefox picks them. */
  async drop(paths) {
    if (this.browser !== "chromium") return this.pick(paths);
    const session = await this.page.createCDPSession();
    const data = { items: [], files: paths, dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"]) {
      await session.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
    }
  }

  /** Firefox cannot be made to pick a folder either, so its picker is given what it would find there. */
  dropFolder(folder) {
    if (this.browser === "chromium") return this.drop([folder]);
    const files = readdirSync(folder, { recursive: true })
      .filter((path) => statSync(join(folder, path)).isFile())
      .map((path) => [`${basename(folder)}/${path}`, readFileSync(join(folder, path), "base64")]);
    return this.page.$eval("input[name=folder]", pickInPage, files);
  }

  async addAddresses(...lines) {
    await this.click("URLs");
    await this.fill("One address a line", lines.join("\n"));
    await this.click("Add");
  }

  texts(selector) {
    return this.page.$$eval(selector, (all) => all.map(({ textContent }) => textContent.trim()));
  }

  /** Waits until what `selector` finds has these texts, or together matches this pattern. */
  sees(selector, expected) {
    return eventually(() => this.texts(selector), expected);
  }

  keys = () => this.texts(".tile .key");
  seesKeys = (keys) => this.sees(".tile .key", keys);
  seesCaptions = (captions) => this.sees(".tile .caption > .muted", captions);

  /** The terms and values of the lists in `scope`. */
  facts(scope) {
    return this.page.$$eval(`${scope} dt`, (terms) =>
      Object.fromEntries(terms.map((term) => [term.textContent, term.nextSibling.textContent])),
    );
  }

  seesFacts(scope, expected) {
    const some = (all) => Object.fromEntries(Object.keys(expected).map((name) => [name, all[name]]));
    return eventually(() => this.facts(scope).then(some), expected);
  }

  /** Waits until every tile shows its picture or its cause, under the model that was chosen last. */
  async drawn() {
    await eventually(
      () =>
        this.page.evaluate(() =>
          Boolean(document.querySelector(".tile") && !document.querySelector(".stale, [aria-busy=true]")),
        ),
      true,
    );
  }

  async measured(pictures) {
    await this.sees("[data-testid=progress]", [
      `${pictures.toLocaleString("en")} picture${pictures === 1 ? "" : "s"}`,
    ]);
    await this.drawn();
  }

  async open(index) {
    await this.clickOn(`#tile-${index} .caption`);
    await this.sees("dialog :is(.chip, .cause)", /./);
  }

  /** A canvas's RGBA. */
  drawnIn(selector) {
    return this.page.$eval(selector, (canvas) => [
      ...canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data,
    ]);
  }

  /** The x, y, width and height of a shape, in its picture's pixels. */
  boxOf(selector) {
    return this.page.$eval(selector, (path) =>
      ["x", "y", "width", "height"].map((name) => Math.round(path.getBBox()[name])),
    );
  }

  back() {
    return this.page.evaluate(() => history.back());
  }

  /** From now on the page's patience with a silent host runs out only when `outwait` is called. */
  holdClock() {
    return this.page.evaluate(() => {
      const [start, stop] = [setTimeout, clearTimeout];
      globalThis.watches = new Map();
      globalThis.setTimeout = (watch, ms) => {
        const id = start(watch, ms === 20_000 ? 1e9 : ms);
        if (ms === 20_000) watches.set(id, watch);
        return id;
      };
      globalThis.clearTimeout = (id) => watches.delete(id) + stop(id);
    });
  }

  /** Waits until the page is timing so many requests, and lets their time pass. */
  async outwait(requests) {
    await eventually(() => this.page.evaluate(() => watches.size), requests);
    await this.page.evaluate(() => [...watches.values()].map((watch) => watch()));
  }

  /** The bytes of the file that the button hands to the browser. `meanwhile` runs once it is clicked. */
  async download(name, meanwhile) {
    await this.page.evaluate(() => {
      globalThis.saved = undefined;
      HTMLAnchorElement.prototype.click = async function () {
        const reader = new FileReader();
        reader.onload = () => Object.assign(globalThis, { saved: reader.result });
        reader.readAsDataURL(await (await fetch(this.href)).blob());
      };
    });
    await this.click(name);
    await meanwhile?.();
    await eventually(() => this.page.evaluate(() => Boolean(saved)), true);
    return Buffer.from((await this.page.evaluate(() => saved)).split(",")[1], "base64");
  }
}
