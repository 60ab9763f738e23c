/** Noticing where the person is, with as few wake-ups as that allows. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { HOUR, MINUTE, SECOND } from "../clickprint_extension/webext/rules/time.js";
import { ORIGIN, World } from "./world.js";

const ELSEWHERE = {
  Firefox: { firefox: true, reported: true, most: 20 },
  "Chromium, where it reports focus": { reported: true, most: 20 },
  "Chromium, where it does not": { reported: false, most: 2100 },
};
for (const [name, { firefox, reported, most }] of Object.entries(ELSEWHERE)) {
  test(`an hour in another application, and the return from it: ${name}`, async (context) => {
    const world = await World.paired({ firefox });
    async function focus(focused) {
      world.focused = focused;
      if (reported) await world.fire("windows.onFocusChanged", focused ? 1 : -1);
    }
    await world.visit("https://a.com/");
    await focus(false);
    world.wakeUps = 0;
    await world.pass(HOUR);
    context.diagnostic(`${world.wakeUps} wake-ups`);
    assert.ok(world.wakeUps <= most, `${world.wakeUps} wake-ups`);
    assert.deepEqual(world.collector.urls, ["a.com"]);

    const back = world.now;
    await focus(true);
    await world.pass(2 * SECOND);
    assert.ok(world.alarm.due - world.steady <= 30 * SECOND);
    const { time } = (await world.sendAll()).findLast(({ kind }) => kind === "focus");
    assert.ok(Math.abs(time - back) <= SECOND);
  });
}

test("idleness that no event announces is dated back to when it began", async () => {
  const world = await World.paired({ firefox: true, idle_seconds: 15 });
  await world.visit("https://a.com/", 0);
  world.idleSince = world.now;
  await world.finish();
  world.now += 29 * SECOND;
  await world.startWorker();
  const { time } = (await world.sendAll()).find(({ kind }) => kind === "idle");
  assert.equal(time - world.idleSince, 15 * SECOND);
});

for (const firefox of [false, true]) {
  test(`idleness makes a shared browser ask only where a lock cannot be seen: ${firefox}`, async () => {
    const world = await World.paired({ firefox, shared: true });
    await world.ask("resume");
    await world.fire("idle.onStateChanged", (world.presence = "idle"));
    world.presence = "active";
    await world.visit("https://somebody.com/");
    assert.equal((await world.ask("overview")).mode, firefox ? "asking" : "recording");
  });
}

test("a timed pause ends on time while the worker rests", async () => {
  const world = await World.paired();
  await world.ask("pause", 7);
  await world.pass(7 * MINUTE + SECOND);
  assert.match(world.icon, /recording/);
});

for (const [options, allowed, version] of [
  [{ versions: true }, undefined, "1.2"],
  [{ versions: false }, undefined, undefined],
  [{ versions: true, firefox: true }, [], undefined],
  [{ versions: true, firefox: true }, ["technicalAndInteraction"], "1.2"],
]) {
  test(`the version is ${version ? "sent" : "not sent"} with ${JSON.stringify([options, allowed])}`, async () => {
    const world = await World.paired(options);
    await world.grant(...(allowed ?? []));
    await world.ask("checkIn");
    assert.equal(world.collector.requests.at(-1).body.version, version);
    assert.equal(world.uninstallUrl, `${ORIGIN}/uninstalled`);
  });
}
