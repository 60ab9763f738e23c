import assert from "node:assert/strict";
import { test } from "node:test";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

import { World } from "./world.js";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

test("memory is flat over 50,000 events", async () => {
  const world = await World.paired();
  await world.finish();
  // The stand-in for IndexedDB keeps its rows in memory, so they are counted here and let go.
  let written = 0;
  const events = { put: () => written++, transaction: { commit() {} } };
  world.app.store.write = async (change) => change({ events, state: { put() {} } });

  let tabId = 1;
  async function heapAfter(count) {
    for (const goal = written + count; written < goal;) {
      const url = `https://site${++tabId}.com/page`;
      const frame = { tabId, frameId: 0, url, transitionType: "link", transitionQualifiers: [] };
      world.emit("tabs.onCreated", { id: tabId, windowId: 1 });
      world.emit("webNavigation.onCommitted", frame);
      await world.fire("tabs.onRemoved", tabId, { windowId: 1 });
    }
    await world.settle();
    collectGarbage();
    return process.memoryUsage().heapUsed;
  }

  const early = await heapAfter(5000);
  const grown = (await heapAfter(45_000)) - early;
  assert.ok(grown < 1_000_000, `the heap grew by ${grown} bytes`);
});
