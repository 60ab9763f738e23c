/** One installed extension, from study to study, and the permissions that each needs. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { MINUTE } from "../clickprint_extension/webext/rules/time.js";
import { ORIGIN, World } from "./world.js";

const SEARCHES = { site_rules: [{ sites: ["find.com"], url_detail: "url", query_keys: ["q"] }] };
const refusing = (collector, error, status) => () => collector.answer({ error }, status);
const modeOf = async (world) => (await world.ask("overview")).mode;
const titles = ({ events }) => events.flatMap(({ title }) => title ?? []);

async function visitTitled(world, url, title) {
  await world.visit(url, 0);
  await world.fire("tabs.onUpdated", world.front, { title }, { url, title });
  await world.pass(3000);
}

async function amend(world, changes) {
  const { policies, state } = world.collector;
  const id = state.grant.id + 1;
  policies[`p${id}`] = { ...policies.p1, ...changes };
  state.grant = { id, policy: `p${id}`, until: null };
  await world.ask("checkIn");
}

test("the first study gets all that waits, and the second nothing of it", async () => {
  const world = await World.paired({ titles: true });
  const notices = [{ id: "survey-a-1", kind: "survey", url: `${ORIGIN}/survey/x/a` }];
  world.collector.state.prompts = { trigger_sites: [] };
  await world.ask("checkIn");
  await world.grant("notifications");
  world.collector.state.notices = notices;
  await world.ask("checkIn");
  await world.ask("exclude", "private.com");
  await world.visit("https://open.com/", 0, { tabId: 2 });
  await visitTitled(world, "https://early.com/a", "Early");
  assert.equal(world.notifications.size, 1);

  const first = world.enrolAgain({ url_detail: "domain" });
  await world.pair({ code: "second" });
  assert.deepEqual([first.urls, titles(first)], [["open.com", "early.com/a"], ["Early"]]);
  assert.deepEqual([first.events.at(-1).kind, first.missing], ["recording_paused", 0]);
  assert.doesNotMatch(await world.stored(), /"(ANN|first|p1|Early)"|(early|open)\.com|survey-/);
  assert.deepEqual([world.notifications.size, world.badge, [...world.granted]], [0, "", []]);

  const asked = first.requests.length;
  await world.show(2);
  await world.visit("https://private.com/");
  await visitTitled(world, "https://www.late.com/a", "Late");
  const events = await world.sendAll();
  assert.deepEqual([world.collector.urls, titles(world.collector)], [["late.com"], []]);
  assert.deepEqual([events[0].number, events[0].grant, world.collector.missing], [1, 7, 0]);
  assert.equal(first.requests.length, asked);
});

for (const [error, status, mode] of [
  ["unavailable", 503, "recording"],
  ["unknown_token", 401, "lost"],
]) {
  test(`a queue that is refused as ${error} holds the browser, until the person discards it`, async () => {
    const world = await World.paired();
    await world.visit("https://early.com/");
    const first = world.enrolAgain();
    first.interfere = refusing(first, error, status);
    await assert.rejects(world.pair({ code: "second" }), /undelivered/);
    assert.equal(await modeOf(world), mode);
    assert.match(await world.stored(), /early\.com/);
    assert.ok((await world.ask("previewPairing")).replaces.stuck);
    assert.ok(!world.collector.requests.some(({ path }) => path === "/devices"));

    await world.pair({ code: "second", discard: true });
    await world.visit("https://late.com/");
    await world.sendAll();
    assert.deepEqual([first.urls, world.collector.urls], [[], ["late.com"]]);
  });
}

test("a pairing that fails leaves the browser recording for the first study", async () => {
  const world = await World.paired();
  const first = world.enrolAgain();
  world.collector.interfere = refusing(world.collector, "bad_code", 403);
  await assert.rejects(world.pair({ code: "second" }), /bad_code/);
  await world.visit("https://still.com/");
  await world.sendAll();
  assert.deepEqual(first.urls, ["still.com"]);
});

test("a request to erase is never discarded, and the erasure takes the exclusions too", async () => {
  const world = await World.paired();
  await world.ask("exclude", "private.com");
  const first = world.enrolAgain();
  first.interfere = refusing(first, "unavailable", 503);
  await world.ask("withdraw", "erase");
  await assert.rejects(world.pair({ code: "second", discard: true }), /withdrawing/);
  first.interfere = null;
  await world.ask("checkIn");
  assert.equal(await modeOf(world), "erased");
  assert.doesNotMatch(await world.stored(), /private/);
  await world.startBrowser();

  await world.pair({ code: "second" });
  await world.visit("https://next.com/");
  await world.sendAll();
  assert.deepEqual(world.collector.urls, ["next.com"]);
});

test("a page from the first study can do nothing in the second", async () => {
  const world = await World.paired();
  world.enrolAgain();
  await world.pair({ code: "second" });
  const request = { name: "withdraw", argument: "erase", participant: "ANN" };
  const answer = await new Promise((resolve) => world.emit("runtime.onMessage", request, {}, resolve));
  assert.deepEqual([answer, await modeOf(world)], [{ failure: "stale_page" }, "recording"]);
});

for (const [firefox, changes, needs] of [
  [false, { titles: true, ...SEARCHES }, ["tabs"]],
  [true, { titles: true }, ["tabs", "websiteContent"]],
  [true, SEARCHES, ["searchTerms"]],
]) {
  test(`an amendment that needs ${needs} asks once, and nothing is recorded without it`, async () => {
    const world = await World.paired({ firefox });
    await amend(world, changes);
    await world.visit("https://unallowed.com/");
    await world.startBrowser();
    await world.ask("checkIn");
    const { mode, lacking } = await world.ask("overview");
    assert.deepEqual([mode, lacking, world.opened.length], ["permission", needs, 1]);
    assert.match(world.icon, /attention/);
    assert.ok(world.collector.requests.at(-1).body.paused);

    await world.grant(...needs);
    await visitTitled(world, "https://allowed.com/", "Allowed");
    await world.revoke(needs.at(-1));
    await world.visit("https://revoked.com/");
    await world.grant(...needs);
    const events = await world.sendAll();
    assert.deepEqual(world.collector.urls, ["allowed.com"]);
    assert.deepEqual(titles(world.collector), changes.titles ? ["Allowed"] : []);
    assert.ok(events.some(({ kind }) => kind === "recording_paused"));
  });
}

test("a kind of data that is revoked in Firefox is taken out of what waits", async () => {
  const world = await World.paired({ firefox: true, titles: true, ...SEARCHES });
  await visitTitled(world, "https://find.com/s?q=tea", "Tea");
  await world.visit("https://find.com/?q=cake");
  assert.match(await world.stored(), /q=tea.*Tea/);
  await world.revoke("searchTerms", "websiteContent");
  await world.sendAll();
  assert.deepEqual([world.collector.urls, titles(world.collector)], [["find.com/s", "find.com"], []]);
});

for (const [when, end] of [
  ["an amendment drops it", (world) => amend(world, { titles: false })],
  ["the participant stops", (world) => world.ask("withdraw", "stop")],
]) {
  test(`a permission is given back when ${when}, once what it covered is sent`, async () => {
    const world = await World.paired({ firefox: true, titles: true });
    await visitTitled(world, "https://a.com/", "A");
    await end(world);
    await world.sendAll();
    assert.deepEqual([titles(world.collector), [...world.granted]], [["A"], []]);
  });
}

test("a permission for a pairing outlasts a waking worker, but not an abandoned pairing", async () => {
  const world = new World();
  await world.startWorker();
  await world.visit(`${ORIGIN}/pair/ANN#code=first`, 0);
  await world.grant("tabs");
  await world.startWorker();
  assert.deepEqual([...world.granted], ["tabs"]);
  await world.sleep(20 * MINUTE);
  assert.deepEqual([...world.granted], []);
});
