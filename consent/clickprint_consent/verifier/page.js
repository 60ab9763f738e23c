/** The packet's section "Check the record". Whatever comes from a file is shown as text, never as markup. */

/** @import { Evidence } from "./evidence.js" */
/** @import { Folder } from "./files.js" */
/** @import { Packet, Verdict } from "./verdict.js" */
import { droppedFiles, freeName, pickedFiles } from "./dropping.js";
import { inText, readEvidence } from "./evidence.js";
import { UnusableError } from "./files.js";
import { VerifierKey } from "./notes.js";
import { counted, countedEntries, moment } from "./phrases.js";
import { judge } from "./verdict.js";
import { findWitnesses, isSignedBy } from "./witnesses.js";

const MOST_PROBLEMS = 30;

const section = /** @type {HTMLElement} */ (document.getElementById("verifier"));
/** @type {Packet} */
const packet = {
  key: /** @type {VerifierKey} */ (VerifierKey.find(section.dataset.key ?? "")),
  checkpoint: findWitnesses(section.dataset.checkpoint ?? "")[0]?.checkpoint,
  writtenAt: Number(section.dataset.writtenAt),
};

/** @type {Evidence[]} */
let given = [];
let work = Promise.resolve();
let waiting = 0;

/** @param {string} name */
function part(name) {
  return /** @type {HTMLElement} */ (document.getElementById(`verifier-${name}`));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * Changes take turns, and no verdict is shown while one of them waits.
 * @param {() => void | Promise<void>} change
 */
function update(change) {
  waiting++;
  section.dataset.state = "checking";
  part("verdict").replaceChildren(element("p", "notice", "Checking…"));
  work = work
    .then(change)
    .then(async () => {
      const verdict = await judge(given, packet);
      if (waiting === 1) show(verdict);
    })
    .catch((error) => {
      section.dataset.state = "failed";
      part("verdict").replaceChildren(element("p", "notice error", `Nothing was checked: ${error}`));
    })
    .finally(() => waiting--);
}

/** @param {Evidence} evidence */
function add(evidence) {
  // The same thing twice counts once. Two different things of one name both count.
  const gist = (/** @type {Evidence} */ { bundle, witnesses, unusable }) =>
    JSON.stringify([bundle?.signed?.checkpoint.note, bundle?.about, bundle?.problems, witnesses, unusable]);
  const added = gist(evidence);
  if (given.some((old) => gist(old) === added && (!old.unusable || old.name === evidence.name))) return;
  const taken = given.map(({ name }) => name);
  given.push({ ...evidence, name: freeName(evidence.name, taken) });
}

/** @param {() => Folder | Promise<Folder>} list called at once */
function addFiles(list) {
  const listed = (async () => list())().catch((error) => {
    const unusable = "could not be read; use the button “Choose a folder”, or give the bundle's zip.";
    return error instanceof UnusableError ? error.message : unusable;
  });
  update(async () => {
    const folder = await listed;
    const found = typeof folder === "string" ? [] : await readEvidence(folder, packet.key);
    const unusable = typeof folder === "string" ? folder : "is empty; give the bundle's zip or folder.";
    (found.length ? found : [{ name: "The folder", unusable }]).forEach(add);
  });
}

/** @param {string} text */
function addText(text) {
  update(() => add(inText("the pasted text", text)));
}

/** @param {Verdict | null} verdict */
function show(verdict) {
  part("given").replaceChildren(...given.map((evidence) => row(evidence, evidence === verdict?.newest)));
  part("clear").hidden = !given.length;
  const leftOut = given.filter(({ unusable }) => unusable);
  const notices = leftOut
    .slice(0, MOST_PROBLEMS)
    .map(({ name, unusable }) =>
      element("p", "notice warn", element("strong", "", "Not checked: "), `${name} ${unusable}`),
    );
  if (verdict) notices.push(...report(verdict));
  else if (given.length > leftOut.length)
    notices.push(element("p", "notice", "Now add the bundle to check."));
  part("verdict").replaceChildren(...notices);
  section.dataset.state = verdict ? (verdict.problems.length ? "not-sound" : "sound") : "ready";
}

/** @param {Verdict} verdict */
function report({ newest, problems, confirmed, cautions }) {
  const list = (/** @type {string} */ className, /** @type {string[]} */ lines) =>
    element("ul", className, ...lines.map((line) => element("li", "", line)));
  if (problems.length) {
    const more = problems.length - MOST_PROBLEMS;
    const lines = more > 0 ? [...problems.slice(0, MOST_PROBLEMS), `… and ${counted(more)} more.`] : problems;
    const advice = "Keep these files, and ask the study team to explain.";
    return [
      element(
        "div",
        "notice error",
        element("h3", "", "NOT SOUND"),
        list("problems", lines),
        element("p", "", advice),
      ),
    ];
  }
  const subject = element("p", "", `${newest.name}: ${describe(newest)}`);
  const heading = element("h3", "", "SOUND: the consent record is intact.");
  return [
    element("div", "notice good", heading, subject, list("confirmed", confirmed)),
    ...(cautions.length ? [element("h3", "", "Keep in mind"), list("cautions", cautions)] : []),
  ];
}

/**
 * @param {Evidence} evidence
 * @param {boolean} isNewest
 */
function row(evidence, isNewest) {
  const remove = element("button", "small", "Remove");
  remove.setAttribute("aria-label", `Remove ${evidence.name}`);
  remove.addEventListener("click", () => {
    part("choose-files").focus();
    update(() => void (given = given.filter((other) => other !== evidence)));
  });
  const isCompared = isNewest && given.filter(({ bundle }) => bundle).length > 1;
  const about = element("span", "hint", describe(evidence), isCompared ? " It is the newest." : "");
  return element("li", "", element("div", "", element("strong", "", evidence.name), " ", about), remove);
}

/** @param {Evidence} evidence */
function describe({ bundle, witnesses }) {
  if (bundle) {
    const size = bundle.signed ? ` of ${countedEntries(bundle.signed.checkpoint.size)}` : "";
    const made = bundle.about ? `, made on ${moment(bundle.about.made_at)}` : "";
    return `A bundle${size}${made}.${bundle.about?.simulated ? " Its people are simulated." : ""}`;
  }
  if (!witnesses) return "Not checked.";
  if (witnesses.length > 1) return `${witnesses.length} receipts or checkpoints.`;
  return `A ${witnesses[0].proof ? "receipt" : "checkpoint"}, from when the log had ${countedEntries(witnesses[0].checkpoint.size)}.`;
}

function listen() {
  for (const kind of ["files", "folder"]) {
    const input = /** @type {HTMLInputElement} */ (part(kind));
    part(`choose-${kind}`).addEventListener("click", () => input.click());
    input.addEventListener("change", () => {
      const files = [...(input.files ?? [])];
      input.value = "";
      if (files.length) addFiles(() => pickedFiles(files));
    });
  }
  const pasted = /** @type {HTMLTextAreaElement} */ (part("text"));
  part("add-text").addEventListener("click", () => {
    if (pasted.value.trim()) addText(pasted.value);
    pasted.value = "";
  });
  part("clear").addEventListener("click", () => {
    part("choose-files").focus();
    update(() => void (given = []));
  });
  // The whole page takes a drop, since the browser would answer a near miss by opening the file.
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    section.classList.add("dragging");
  });
  document.addEventListener("dragleave", () => section.classList.remove("dragging"));
  document.addEventListener("drop", (event) => {
    const transfer = event.dataTransfer;
    if (!transfer?.types.includes("Files")) return;
    event.preventDefault();
    section.classList.remove("dragging");
    section.scrollIntoView({ block: "nearest" });
    addFiles(() => droppedFiles(transfer));
  });
}

/** Why this browser cannot check anything. The packet's own checkpoint serves as the test. */
async function obstacle() {
  if (!window.isSecureContext) {
    return "Browsers check no signatures at an http: address. Save this file, and open the saved copy.";
  }
  try {
    new DecompressionStream("deflate-raw");
    if (packet.key && packet.checkpoint && (await isSignedBy(packet.checkpoint, packet.key))) return null;
    return "This packet's checkpoint is not signed by its key, so the file was changed. Use the copy that the board kept.";
  } catch {
    return (
      "This browser cannot check Ed25519 signatures, so it can check nothing here. Open this file in " +
      "Chrome or Edge 137, Firefox 129, Safari 17, or a later version."
    );
  }
}

obstacle().then((reason) => {
  section.dataset.state = reason ? "unable" : "ready";
  part("unable").textContent = reason;
  part("unable").hidden = !reason;
  part("controls").hidden = Boolean(reason);
  if (!reason) listen();
});
