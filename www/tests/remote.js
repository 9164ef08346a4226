// Pictures by URL, hosts that misbehave, and the page's own address.

import assert from "node:assert/strict";
import { numbered, parquet, png } from "./support/pictures.js";
import { pageTest, range, SAVE } from "./support/suite.js";
import { eventually } from "./support/user.js";

pageTest("a URL is fetched once whatever is done with it, and again only on a retry", async (given) => {
  const { user, page, write, serve } = given;
  write({ "1.png": png(64, 32), "2.png": png(32, 32) });
  const { origin, stats } = await serve();
  await user.addAddresses(` ${origin}/plain/1.png `, "", "holiday.png", `${origin}/plain/late.png`);
  await user.seesCaptions(["2 × 4 8 tokens", "Failed"]);
  await user.sees("#tile-1 .cause", /read.*404/);
  await user.sees("[role=alert]", /Not an http, https or hf address: holiday.png/);
  await page.evaluate((text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    document.body.dispatchEvent(Object.assign(new Event("paste", { bubbles: true }), { clipboardData }));
  }, `${origin}/plain/2.png\r\n${origin}/plain/1.png`);
  await user.measured(3);
  await user.sees("[role=alert]", /^Already in the dataset.*1.png.$/);

  await user.choose("Model", "clip");
  await user.seesCaptions(["7 × 7 49 tokens", "Failed", "7 × 7 49 tokens"]);
  await user.open(0);
  await user.click("Close");
  await user.click("Select all");
  await user.download(SAVE);
  await user.click("Batches");
  await user.sees(".view > h2", /batch 1 of 1 · 1 failed/);
  // With no tile in view, what was fetched is still measured again.
  await user.choose("Model", "vit");
  await user.seesFacts(".sidebar", { "Tokens per picture": "196" });
  await user.choose("Model", "clip");
  assert.equal((await stats()).requests, 3);

  write({ "late.png": png(48, 32) });
  await user.click("Pictures");
  await user.click("Try again");
  await user.seesCaptions(Array(3).fill("7 × 7 49 tokens"));
  assert.equal((await stats()).requests, 4);

  // What could not be listed is listed again.
  await user.addAddresses(`${origin}/plain/late.parquet`);
  await user.sees("[role=alert]", /late.parquet does not exist/);
  write({ "late.parquet": parquet([range(2).map((id) => ({ image: numbered(id), id }))]) });
  await user.click("Try again");
  await user.seesCaptions(Array(5).fill("7 × 7 49 tokens"));
});

pageTest("the address holds the state, for a reload, for Back and for a link", async (given) => {
  const { user, page, write, serve, visit } = given;
  const shard = (first) =>
    parquet([range(4).map((n) => ({ image: numbered(first + n), label: n % 2 ? "a&b" : "c" }))]);
  write({ "p0.parquet": shard(0), "p1.parquet": shard(4) });
  const { origin } = await serve();
  await user.addAddresses(`${origin}/plain/p{0,1}.parquet`);
  await user.measured(8);
  await user.choose("Model", "siglip2");
  await user.drawn();
  await user.type("Token budget", "16");
  await user.type("Filter by name or field", "label=a&b");
  await user.seesCaptions(Array(4).fill("4 × 4 16 tokens"));
  await user.open(3);

  await page.reload();
  await user.sees("dialog h2", [`${origin}/plain/p1.parquet[3]`]);
  await user.sees("dialog .chip", ["16 tokens"]);
  await user.back();
  await user.sees("dialog", []);
  assert.equal(await user.value("Filter by name or field"), "label=a&b");
  await user.back();
  await user.seesCaptions(Array(8).fill("4 × 4 16 tokens"));
  await user.back();
  await eventually(() => user.value("Token budget"), "256");

  await visit({ source: "samples", batchSize: 999, model: "file:gone.json", view: "Batches" });
  await user.sees("[role=alert]", /gone.json was a local file.*Drop it again/);
  await user.sees(".view > h2", ["Epoch 0, batch 1 of 2"]);
  await visit({ batchSize: 999, constructor: 1 });
  await user.sees("[role=alert]", [
    "The page cannot use this part of its address: batchSize=999, constructor=1",
  ]);
});

pageTest(
  "a shard that cannot be listed is no picture, and a link finds its picture without it",
  async (given) => {
    const { user, page, write, serve } = given;
    const shard = (first) => parquet([range(3).map((n) => ({ image: numbered(first + n) }))]);
    write({ "p0.parquet": shard(0), "p2.parquet": shard(6) });
    const { origin } = await serve();
    await user.addAddresses(`${origin}/plain/p{0..2}.parquet`);
    await user.measured(6);
    await user.sees("[role=alert]", /^Pictures are missing: .*p1.parquet cannot be listed: .*404/);
    await user.open(4);
    write({ "p1.parquet": shard(3) });
    await page.reload();
    await user.sees("dialog h2", [`${origin}/plain/p2.parquet[1]`]);
    await user.click("Close");
    await user.measured(9);
  },
);
