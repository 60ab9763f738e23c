/** The verdict on the newest of the bundles that were given, against everything else. */

/** @import { Bundle } from "./bundle.js" */
/** @import { Evidence } from "./evidence.js" */
/** @import { VerifierKey } from "./notes.js" */
/** @import { Checkpoint, Witness } from "./witnesses.js" */
import { counted, countedEntries, listedEntries } from "./phrases.js";
import { confirmation, faultAgainst } from "./witnesses.js";

/** @typedef {{key: VerifierKey, checkpoint: Checkpoint, writtenAt: number}} Packet */
/** @typedef {{newest: Evidence, problems: string[], confirmed: string[], cautions: string[]}} Verdict */

/**
 * Every bundle has been checked whole, so a damaged one cannot pass by being taken for an earlier one.
 * @param {Evidence[]} evidence
 * @param {Packet} packet
 * @returns {Promise<Verdict | null>} null until there is a bundle
 */
export async function judge(evidence, packet) {
  const bundles = evidence.filter(({ bundle }) => bundle).sort(olderFirst);
  const newest = bundles.at(-1);
  if (!newest?.bundle) return null;
  const problems = bundles
    .reverse()
    .flatMap(
      ({ name, bundle }) => bundle?.problems.map((line) => (bundles[1] ? `${name}: ${line}` : line)) ?? [],
    );
  const { signed, about } = newest.bundle;
  if (!signed) return { newest, problems, confirmed: [], cautions: [] };

  const confirmed = [
    "It is signed with this packet's key.",
    `Every entry is as the signed checkpoint fixed it (${counted(signed.checkpoint.size)} in all).`,
    `Every form's text and capture policy are as the log names them (${signed.versions} in all).`,
  ];
  const cautions = [...newest.bundle.cautions];
  const witnesses = evidence
    .filter((given) => given !== newest)
    .flatMap(witnessesIn)
    .filter(({ checkpoint, proof }) => proof || checkpoint.note !== packet.checkpoint.note);
  // An amendment's packet is newer than last year's bundle, and any packet is newer than the first format.
  const isOlder = about && (about.made_at < packet.writtenAt || about.format === 1);
  if (isOlder && signed.checkpoint.size < packet.checkpoint.size) {
    cautions.unshift(
      "A rewritten log cannot be ruled out by this packet, because the bundle says that it is the older of " +
        "the two. Ask for today's bundle, and give both.",
    );
  } else witnesses.unshift({ name: "this packet", checkpoint: packet.checkpoint });
  for (const witness of witnesses) {
    const fault = await faultAgainst(witness, packet.key, signed.log);
    if (fault) problems.push(fault);
    else confirmed.push(confirmation(witness));
  }
  const covered = witnesses.reduce((most, { checkpoint }) => Math.max(most, checkpoint.size), 0);
  return { newest, problems, confirmed, cautions: [...cautions, ...remarks(signed, covered)] };
}

/**
 * By date before size: a log that was cut short is the smaller one, and must not count as the earlier.
 * @param {Evidence} one
 * @param {Evidence} other
 */
function olderFirst({ bundle: one }, { bundle: other }) {
  return (
    (one?.about?.made_at ?? 0) - (other?.about?.made_at ?? 0) ||
    (one?.signed?.checkpoint.size ?? 0) - (other?.signed?.checkpoint.size ?? 0)
  );
}

/**
 * @param {Evidence} evidence
 * @returns {Witness[]}
 */
function witnessesIn({ name, bundle, witnesses = [] }) {
  if (bundle?.signed) return [{ name, checkpoint: bundle.signed.checkpoint }];
  return witnesses.map((found, place) => ({
    ...found,
    name: witnesses[1] ? `${name} (part ${place + 1})` : name,
  }));
}

/**
 * @param {NonNullable<Bundle["signed"]>} signed
 * @param {number} covered how many entries the witnesses vouch for
 */
function* remarks({ checkpoint, log }, covered) {
  if (covered < checkpoint.size) {
    yield (
      `Entries from ${covered} on are newer than what you kept, so whoever holds the key could have ` +
      "rebuilt them. Keep this bundle, and give it here with the next one."
    );
  }
  if (log.emptied.length) {
    yield (
      `The log declares that it emptied ${countedEntries(log.emptied.length)}. ` +
      "Whether their retention had ended is one of the rules that this page does not check."
    );
  }
  if (log.restores.length) yield `The database was restored from a backup (${listedEntries(log.restores)}).`;
  yield "The views and the rules of consent were not checked here. They are checked by clickprint audit verify.";
}
