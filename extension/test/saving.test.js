/** What is on disk, and when, while a script keeps changing an address. */

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";

import { markOf } from "../clickprint_extension/webext/background/marks.js";
import { World } from "./world.js";

const SEARCH = { site_rules: [{ sites: ["find.com"], url_detail: "url", query_keys: ["q"] }] };

async function typing(terms) {
  const world = await World.paired(SEARCH);
  await world.visit("https://find.com/s", 15_000);
  for (let keys = 1; keys <= terms.length; keys++)
    await world.rewrite(`https://find.com/s?q=${terms.slice(0, keys)}`);
  return world;
}

async function lastOnDisk(world) {
  return (await world.app.store.events(0)).at(-1);
}

test("a new visit is written at once, and its further addresses together a moment later", async () => {
  const world = await typing("teapot");
  assert.equal((await lastOnDisk(world)).url, "find.com/s?q=t");
  // The next poll would write it too, so that is taken out.
  world.timers = new Set([...world.timers].filter(({ due }) => due < world.steady + 500));
  await world.pass(500);
  assert.equal((await lastOnDisk(world)).url, "find.com/s?q=teapot");
});

test("an address that waits to be written does not bring back its removed visit", async () => {
  const world = await typing("teapot");
  await world.ask("remove", (await lastOnDisk(world)).key);
  await world.sendAll();
  assert.deepEqual(world.collector.urls, ["find.com/s"]);
  assert.doesNotMatch(await world.stored(), /teapot/);
});

test("a mark is the start of the SHA-256 of its salt and text, at any length", () => {
  for (let length = 0; length < 200; length++) {
    const text = "aé😀x".repeat(50).slice(0, length);
    const digest = createHash("sha256").update(`salt ${text}`).digest();
    assert.equal(markOf("salt", text), digest.subarray(0, 12).toString("base64"));
  }
});
