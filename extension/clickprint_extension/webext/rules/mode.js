/**
 * What a paired device is doing. It records in one mode only, and needs no contact to leave it.
 * @param {Enrolment} enrolment
 * @param {string | undefined} policyDigest names the policy that the device holds
 * @param {number} now
 * @param {boolean} permitted the browser grants all that the policy needs
 * @returns {Mode}
 */
export function modeOf(enrolment, policyDigest, now, permitted) {
  const { grant, pause, status } = enrolment;
  if (enrolment.tokenUnknown) return "lost";
  if (enrolment.withdrawal) return "withdrawing";
  if (status === "stopped" || status === "completed") return status;
  if (status !== "active" || !grant || grant.policy !== policyDigest) return "suspended";
  if (grant.until !== null && now - enrolment.skew >= grant.until) return "ended";
  if (pause?.asking) return "asking";
  if (!permitted) return "permission";
  if (pause && (pause.until === null || now < pause.until)) return "paused";
  return "recording";
}

/**
 * The toolbar's three faces.
 * @param {Mode} mode
 */
export function iconOf(mode) {
  if (mode === "recording") return "recording";
  return ["paused", "ended", "stopped", "completed", "erased"].includes(mode) ? "paused" : "attention";
}
