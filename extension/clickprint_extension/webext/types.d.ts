// The shapes that modules share. docs/protocol.md describes those that travel.

type UrlDetail = "domain" | "host" | "path" | "url";

interface SiteRule {
  sites: string[];
  url_detail: UrlDetail;
  query_keys: string[];
  subdomains?: string[];
  paths?: string[];
}

/** The optional fields are those that a policy of format 1 lacks. */
interface Policy {
  url_detail: UrlDetail;
  site_rules: SiteRule[];
  only_sites: string[];
  excluded_sites: string[];
  sensitive_kinds: string[];
  sensitive_sites: string[];
  /** The kinds of event that may be recorded. A policy of the first format has none, and allows that format's. */
  kinds?: string[];
  titles: boolean;
  idle_seconds: number;
  review_minutes: number;
  suffixes: string[];
  tenant_suffixes: string[];
  scoped_rules?: SiteRule[];
  sensitive_endings?: string[];
  sensitive_words?: string[];
  name_models?: { kind: string; threshold: number; weights: Record<string, number> }[];
  ordinary_sites?: string[];
  ordinary_words?: string[];
  inner_hosts?: boolean;
  secret_segments?: string[];
  private_below?: string[];
  private_sites?: string[];
  plain_segments?: string[];
  versions?: boolean;
  history_days?: number;
}

/** Something that happened in the browser, already reduced by the policy. */
interface Fact {
  time: number;
  kind: string;
  tab?: number;
  window?: number;
  opener?: number;
  url?: string;
  title?: string;
  transition?: string;
  /** 1 where the person did nothing to cause a page. */
  automatic?: number;
}

/** A visit from the browser's history, already reduced by the policy. */
interface EarlierVisit {
  time: number;
  offset: number;
  url: string;
  transition: string;
}

/** A fact as it waits in the queue. */
interface QueuedEvent extends Fact {
  key: number;
  offset: number;
  grant: number;
  skew: number;
}

/** What the tracker may know of an address. Marks are salted hashes, which only recognise a repeat. */
interface Page {
  isWeb: boolean;
  /** On the web, and not the collector's. */
  isPersonal: boolean;
  recorded: string | null;
  /** Empty where the browser will not say which page it is. */
  mark: string;
  pathMark: string;
  nameMark: string;
  /** What is searched for. The tracker never keeps it. */
  terms: string;
}

interface Study {
  name: string;
  contact: string;
  rehearsal: boolean;
}

interface Notice {
  id: string;
  kind: string;
  url: string;
  title?: string | null;
}

interface Deletion {
  /** Only an older collector names a site. With neither this nor a hash, every site is meant. */
  site?: string | null;
  site_hash?: string;
  start: number | null;
  end: number;
  /** Ranges of this device's event numbers that go whatever their time. */
  numbers?: [number, number][];
}

interface CollectorState {
  participant: string;
  status: "active" | "suspended" | "stopped" | "completed";
  next: number;
  study: Study;
  grant: { id: number; policy: string; until: number | null } | null;
  history?: { start: number; end: number; stored: number } | null;
  ended_at?: number | null;
  deletions: Deletion[];
  site_deletions?: Deletion[];
  site_key?: string | null;
  notices: Notice[];
  /** Only in a study with surveys or messages. */
  prompts?: { trigger_sites: string[] } | null;
}

/** What a paired device knows of its enrolment. */
interface Enrolment extends Pick<
  CollectorState,
  "participant" | "status" | "study" | "grant" | "notices" | "prompts"
> {
  token: string;
  shared: boolean;
  history?: CollectorState["history"];
  /** The participant's own list of sites, which is never sent. */
  excluded: string[];
  /** `asking` waits for an answer to "Is this you?". */
  pause: { until: number | null; asking: boolean } | null;
  /** A withdrawal that the collector has not confirmed yet. */
  withdrawal: "stop" | "erase" | null;
  tokenUnknown: boolean;
  seenNotices: string[];
  /** The open surveys and messages that need no further notification. */
  notified?: string[];
  /** The policy whose permissions the person has given, or been asked for. */
  askedFor?: string;
  /** A hash of the deletions that are already applied, so that no deleted site's name is kept. */
  deletionsMark: string;
  skew: number;
  lastCheckIn: number;
  lastUpload: number | null;
  /** Set while contact fails. `firm` is a wait that the collector asked for. */
  retry: { failures: number; since: number; at: number; wait: number; firm: boolean } | null;
}

type Mode =
  | "unpaired"
  | "recording"
  | "paused"
  | "asking"
  | "permission"
  | "suspended"
  | "ended"
  | "stopped"
  | "completed"
  | "withdrawing"
  | "erased"
  | "lost";
