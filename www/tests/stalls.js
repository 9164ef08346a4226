// Hosts that fall silent, or are away for a while.

import assert from "node:assert/strict";
import { CORS } from "./support/hosts.js";
import { numbered, parquet, png } from "./support/pictures.js";
import { FILTER, pageTest, range, SECOND } from "./support/suite.js";
import { eventually } from "./support/user.js";

const STALLED = /^the server sent nothing for 20 seconds/;

pageTest(
  "silent URLs fail alone, however many there are, and a host without CORS gets advice",
  async (given) => {
    const { user, listen } = given;
    const host = await listen(({ url }, response) => {
      if (!url.startsWith("/silent")) response.writeHead(200, CORS).end(png(64, 32));
    });
    const closed = await listen((_, response) => response.end(png(64, 32)));
    await user.holdClock();
    // They take all of the browser's connections, so the good ones wait in its queue.
    await user.addAddresses(...range(6).map((n) => `${host.origin}/silent${n}.png`));
    await eventually(() => user.page.evaluate(() => watches.size), 6);
    await user.addAddresses(`${host.origin}/a.png`, `${host.origin}/b.png`, `${closed.origin}/c.png`);
    await user.sees(
      ".cause p",
      /^the server cannot be reached, or .*CORS.* download the file and drop it here.$/,
    );
    await user.outwait(6);
    await user.seesCaptions([...Array(6).fill("Failed"), "2 × 4 8 tokens", "2 × 4 8 tokens", "Failed"]);
    await user.sees("#tile-0 .cause p", STALLED);
  },
);

pageTest(
  "a download that stalls is dropped, shows through a filter, and is asked for again",
  async (given) => {
    const { user, listen } = given;
    const file = parquet([range(3).map((n) => ({ image: numbered(n, { bytes: 200_000 }), label: "cat" }))]);
    let [isStalling, held] = [true, 0];
    const host = await listen(({ method, headers }, response) => {
      if (method === "OPTIONS") return response.writeHead(200, CORS).end();
      const [start, end] = headers.range.match(/\d+/g).map(Number);
      const sent = {
        "content-range": `bytes ${start}-${end}/${file.length}`,
        "content-length": end + 1 - start,
      };
      response.writeHead(206, { ...CORS, ...sent, "content-type": "application/x-parquet" });
      if (!isStalling || start > 4 || end < 500_000) return response.end(file.subarray(start, end + 1));
      held++;
      response.write(file.subarray(start, start + 100_000));
    });
    await user.holdClock();
    await user.addAddresses(`${host.origin}/rows.parquet`);
    await user.sees(".traffic", /^1\d\d kB/);
    await user.outwait(1);
    await user.sees("#tile-2 .cause p", STALLED);
    await user.type(FILTER, "label=cat");
    await user.sees(
      "[role=alert] p",
      /^The filter leaves out 3 pictures that could not be fetched: the server sent/,
    );
    isStalling = false;
    await user.clickOn("[role=alert] button");
    await user.seesCaptions(Array(3).fill("2 × 2 4 tokens"));
    await user.sees("[role=alert]", []);
    assert.equal(held, 1);
  },
);

pageTest(
  "a model whose host stalls or is away stays in the address, and can be tried again",
  async (given) => {
    const { user, page, listen, pick } = given;
    const config = JSON.stringify({ version: 1, base: "vit", patch_size: 32 });
    let manner = "silent";
    const host = await listen((_, response) => {
      if (manner === "busy") response.writeHead(503, { ...CORS, "retry-after": "0" }).end();
      else if (manner === "well") response.writeHead(200, CORS).end(config);
    });
    const [model, other] = ["a", "b"].map((name) => `${host.origin}/${name}.json`);
    await pick({ "a.png": png(64, 32) });
    await user.holdClock();
    await user.type("A model's name on the hub", model);
    await user.outwait(1);
    await user.sees(
      "[role=alert]",
      /^The model was not loaded, so this is still JTP-3. .*sent nothing for 20 seconds/,
    );
    manner = "busy";
    await user.click("Try again");
    await user.sees("[role=alert]", /503/);
    assert.equal(
      new URLSearchParams((await page.evaluate(() => location.hash)).slice(1)).get("model"),
      model,
    );
    manner = "well";
    await user.click("Try again");
    await user.seesCaptions(["7 × 7 49 tokens"]);
    await user.sees("[role=alert]", []);

    manner = "busy";
    await user.open(0);
    await user.type("A second model's name on the hub", other);
    await user.sees(`${SECOND} .cause`, /503/);
    manner = "well";
    await user.click("Try again");
    await user.sees("dialog .chip", ["49 tokens", "49 tokens"]);
  },
);
