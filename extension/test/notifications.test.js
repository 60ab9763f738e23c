import assert from "node:assert/strict";
import { test } from "node:test";

import { ORIGIN, World } from "./world.js";

const SURVEY = { id: "survey-a-1", kind: "survey", title: "About that clinic", url: `${ORIGIN}/survey/x/a` };

async function turnOn(world) {
  world.collector.state.prompts = { trigger_sites: [] };
  await world.ask("checkIn");
  await world.grant("notifications");
}

async function offered(world, ...notices) {
  world.collector.state.notices = notices;
  await world.ask("checkIn");
  return [...world.notifications.keys()];
}

test("a survey is notified once, without its title, and a click opens it", async () => {
  const world = await World.paired();
  await turnOn(world);
  assert.deepEqual(await offered(world, SURVEY), [SURVEY.id]);
  assert.doesNotMatch(JSON.stringify([...world.notifications.values()]), /clinic/);
  await world.fire("notifications.onClicked", SURVEY.id);
  assert.deepEqual([world.opened, world.notifications.size], [[SURVEY.url], 0]);
  await world.startBrowser();
  assert.deepEqual(await offered(world, SURVEY), []);
});

test("a notification is not repeated, and goes when its survey closes", async () => {
  const world = await World.paired();
  await turnOn(world);
  const message = { ...SURVEY, id: "message-b-1", kind: "message" };
  await offered(world, SURVEY);
  world.notifications.clear();
  assert.deepEqual(await offered(world, SURVEY, message), [message.id]);
  assert.deepEqual(await offered(world, SURVEY), []);
});

for (const [why, shared, notifying] of [
  ["without the permission", false, false],
  ["in a shared browser", true, true],
]) {
  test(`nothing is notified ${why}`, async () => {
    const world = await World.paired({ shared });
    if (notifying) await turnOn(world);
    assert.deepEqual(await offered(world, SURVEY), []);
    assert.equal(world.badge, "!");
  });
}

test("once a visit to a trigger site is sent, the extension asks at once what it triggered", async () => {
  const world = await World.paired({ review_minutes: 0 });
  world.collector.state.prompts = { trigger_sites: ["news.com"] };
  await world.ask("checkIn");
  world.collector.state.notices = [SURVEY];
  await world.visit("https://othernews.com/", 8000);
  await world.app.uploader.sync();
  assert.deepEqual([world.collector.urls, world.badge], [["othernews.com"], ""]);
  await world.visit("https://www.news.com/", 8000);
  await world.app.uploader.sync();
  assert.equal(world.badge, "!");
});
