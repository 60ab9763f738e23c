import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { test } from "node:test";

import { DAY, HOUR, MINUTE, SECOND } from "../clickprint_extension/webext/rules/time.js";
import { World } from "./world.js";

const offline = () => Promise.reject(new TypeError("offline"));
const batches = ({ requests }) => requests.filter(({ path }) => path === "/batches");

/** Each visit is in a tab that is not shown, so that no restart finds it open. */
async function browse(world, ...names) {
  for (const name of names)
    await world.visit(`https://${name}.com/`, 0, { tabId: 2, transitionType: "typed" });
}

async function received(world) {
  await world.sendAll();
  return world.collector.urls.map((url) => url.replace(".com", "")).join(" ");
}

test("pairing checks in at once, and events wait out their review", async () => {
  const world = await World.paired();
  assert.ok(world.collector.requests.some(({ path }) => path === "/check-ins"));
  await browse(world, "a");
  await world.sleep(14 * MINUTE);
  assert.deepEqual(batches(world.collector), []);
  await world.sleep(6 * MINUTE);
  assert.deepEqual(world.collector.urls, ["a.com"]);
  assert.equal((await world.ask("overview")).lastUpload, world.now);
});

test("send now sends only what the page showed", async () => {
  const world = await World.paired();
  await browse(world, "shown");
  const { next } = await world.ask("waiting", { everything: false });
  await browse(world, "later");
  await world.pass(3 * SECOND);
  await world.ask("sendNow", next);
  assert.deepEqual(world.collector.urls, ["shown.com"]);
});

test("thirty days offline lose nothing, and the backlog goes in few, compressed batches", async () => {
  const world = await World.paired();
  world.collector.interfere = offline;
  const names = [];
  for (let day = 0; day < 30; day++) {
    const visited = Array.from({ length: 50 }, (_, page) => `d${day}p${page}`);
    names.push(...visited);
    await browse(world, ...visited);
    await world.sleep(DAY);
    await world.startBrowser();
  }
  assert.equal(world.badge, "!");
  world.collector.interfere = null;
  await world.sleep(HOUR);
  assert.deepEqual(
    world.collector.urls,
    names.map((name) => `${name}.com`),
  );
  assert.deepEqual(
    batches(world.collector).map(({ gzip }) => gzip),
    [true, true],
  );
});

test("a batch whose answer was lost is stored once, and can no longer be taken back", async () => {
  const world = await World.paired();
  const { collector } = world;
  await browse(world, "a");
  collector.interfere = (request) => request.path === "/batches" && collector.handle(request) && offline();
  await assert.rejects(world.sendAll(), /unreachable/);
  const [event] = (await world.ask("waiting", { everything: false })).events;
  await assert.rejects(world.ask("remove", event.key), /already_sent/);
  collector.interfere = null;
  await browse(world, "b");
  assert.equal(await received(world), "a b");
});

test("retries back off, with jitter, up to a quarter of an hour", async () => {
  const world = await World.paired();
  world.collector.interfere = offline;
  const waits = [];
  for (let attempt = 0; attempt < 12; attempt++) {
    await world.ask("checkIn");
    waits.push(world.app.device.enrolment.retry.wait);
  }
  assert.ok(waits[0] <= 4 * SECOND && waits[4] >= 32 * SECOND);
  assert.ok(waits.slice(-3).every((wait) => wait >= 7.5 * MINUTE && wait <= 15 * MINUTE));
  assert.equal(new Set(waits).size, waits.length);
  const asked = world.collector.requests.length;
  await world.pass(MINUTE);
  assert.equal(world.collector.requests.length, asked);
});

for (const form of ["seconds", "a date"]) {
  test(`Retry-After in ${form} is honoured, even by send now and a new worker`, async () => {
    const world = await World.paired();
    const { collector } = world;
    const headers = { "Retry-After": form === "seconds" ? "3600" : new Date(world.now + HOUR).toUTCString() };
    await browse(world, "a");
    collector.interfere = () => collector.answer({ error: "slow_down" }, 429, headers);
    await world.ask("checkIn");
    collector.interfere = null;
    const asked = collector.requests.length;
    await world.sleep(59 * MINUTE);
    await world.startWorker();
    await assert.rejects(world.sendAll());
    assert.equal(collector.requests.length, asked);
    await world.sleep(2 * MINUTE);
    assert.deepEqual(collector.urls, ["a.com"]);
  });
}

test("a refused batch is set aside, counted and reported, and the rest go on", async () => {
  const world = await World.paired();
  const { collector } = world;
  await world.sendAll();
  collector.interfere = ({ body }) =>
    body?.events?.url?.includes("bad.com") && collector.answer({ error: "malformed" }, 422);
  await browse(world, "bad");
  await world.sendAll();
  await browse(world, "good");
  assert.equal(await received(world), "good");
  assert.equal(collector.missing, 1);
  assert.equal(collector.requests.findLast(({ path }) => path === "/check-ins").body.dropped, 1);
});

for (const status of [200, 400, 401, 403, 410, 413]) {
  test(`a proxy's page with status ${status} costs nothing`, async () => {
    const world = await World.paired();
    await browse(world, "a");
    world.collector.interfere = ({ path }) =>
      path === "/batches" && new Response("<h1>Tunnel</h1>", { status });
    await assert.rejects(world.sendAll(), /unreachable/);
    await browse(world, "b");
    world.collector.interfere = null;
    assert.equal(await received(world), "a b");
  });
}

test("a full queue keeps what it has, and counts and declares what it could not keep", async () => {
  const world = await World.paired({ capacity: 4 });
  await browse(world, "a", "b", "c", "d", "e");
  await world.startWorker();
  await world.sendAll();
  await browse(world, "f");
  assert.equal(await received(world), "a b f");
  assert.deepEqual([world.collector.missing, (await world.ask("overview")).dropped], [3, 3]);
});

test("a restored collector is refilled from the last seven days, less what was deleted", async () => {
  const world = await World.paired();
  const { collector } = world;
  await browse(world, "old");
  await world.sendAll();
  await world.sleep(6 * DAY);
  await browse(world, "recent", "www.deleted");
  await world.sendAll();
  collector.state.deletions = [{ site: "deleted.com", start: null, end: world.now }];
  await world.sleep(2 * DAY);
  assert.doesNotMatch(await world.stored(), /old\.com|deleted\.com/);
  Object.assign(collector, { events: [], state: { ...collector.state, next: 1 } });
  await world.sleep(HOUR);
  assert.deepEqual([collector.urls, collector.missing], [["recent.com"], 3]);
});

test("a deletion finds its site by a keyed hash, and a stored visit by its number", async () => {
  const world = await World.paired();
  const { collector } = world;
  await browse(world, "numbered", "shop.deleted", "notdeleted");
  await world.sendAll();
  const { number } = collector.events.find(({ url }) => url === "numbered.com");
  Object.assign(collector.state, {
    site_key: "key",
    site_deletions: [
      {
        site_hash: createHmac("sha256", "key").update("deleted.com").digest("hex"),
        start: null,
        end: world.now,
      },
    ],
    deletions: [{ site: null, start: 1, end: 2, numbers: [[number, number]] }],
  });
  await world.sleep(HOUR);
  Object.assign(collector, { events: [], state: { ...collector.state, next: 1 } });
  await world.sleep(HOUR);
  assert.deepEqual(collector.urls, ["notdeleted.com"]);
});

test("a browser profile restored from a backup loses and doubles nothing", async () => {
  const world = await World.paired();
  await browse(world, "sent-before-the-restore");
  world.collector.state.next = 50;
  world.collector.interfere = offline;
  await world.startBrowser();
  await browse(world, "new");
  world.collector.interfere = null;
  assert.equal(await received(world), "new");
  assert.equal(world.collector.events[0].number, 50);
});

test("an unknown token stops recording and keeps the queue for the next pairing", async () => {
  const world = await World.paired();
  const { collector } = world;
  await browse(world, "sent");
  await world.sendAll();
  await browse(world, "waiting");
  collector.interfere = () => collector.answer({ error: "unknown_token" }, 401);
  await world.ask("checkIn");
  await browse(world, "unrecorded");
  assert.equal((await world.ask("overview")).mode, "lost");
  Object.assign(collector, { interfere: null, state: { ...collector.state, next: 1 } });
  await world.pair({ code: "second" });
  await browse(world, "again");
  assert.equal(await received(world), "sent waiting again");
  assert.equal(collector.missing, 0);
});

test("erasing offline stops and wipes at once, and is retried until the receipt arrives", async () => {
  const world = await World.paired();
  await browse(world, "before");
  world.collector.interfere = offline;
  await world.ask("withdraw", "erase");
  await world.startBrowser();
  await browse(world, "after");
  assert.equal((await world.ask("overview")).mode, "withdrawing");
  assert.doesNotMatch(await world.stored(), /before\.com|after\.com/);
  world.collector.interfere = null;
  await world.sleep(HOUR);
  const { mode, receipt } = await world.ask("overview");
  assert.deepEqual(
    [mode, receipt, batches(world.collector)],
    ["erased", "https://study.example.org/receipt", []],
  );
  assert.doesNotMatch(await world.stored(), /ANN|token/);
});

test("stopping records no more, and still sends what was waiting", async () => {
  const world = await World.paired();
  await browse(world, "before");
  await world.ask("withdraw", "stop");
  await browse(world, "after");
  assert.equal(await received(world), "before");
  assert.equal((await world.ask("overview")).mode, "stopped");
});

test("a completed study deletes nothing, and what was recorded after its end never leaves", async () => {
  const world = await World.paired();
  await browse(world, "before");
  await world.pass(SECOND);
  Object.assign(world.collector.state, { status: "completed", grant: null, ended_at: world.now });
  await browse(world, "after");
  assert.equal(await received(world), "before");
  const { mode, waiting, dropped } = await world.ask("overview");
  assert.deepEqual([mode, waiting, dropped], ["completed", 0, 0]);
});

test("excluding a site removes what is waiting, and the list is never sent", async () => {
  const world = await World.paired();
  await browse(world, "www.hobby", "other");
  await world.ask("exclude", "https://Hobby.com/");
  await browse(world, "forum.hobby");
  assert.equal(await received(world), "other");
  assert.doesNotMatch(JSON.stringify(world.collector.requests), /hobby/i);
});
