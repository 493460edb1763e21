// Talking to the server, one request after another, and telling the annotator how it went.

import { $ } from "./draw.js";

const UNREACHABLE = "crfrank does not answer. Run the command again, and open its new address";

let queue = Promise.resolve();
let waiting = 0;

export async function ask(action, body = {}) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(action, { method: "POST", headers, body: JSON.stringify(body) })
    .catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  throw Object.assign(new Error(answer?.error ?? UNREACHABLE), { status: response?.status });
}

export function tell(message, isAlarm = false) {
  $("status").textContent = message;
  $("status").className = isAlarm ? "alarm" : "";
}

// Each piece of work starts from the state that the one before has left.
export function enqueue(work, failure = "") {
  waiting++;
  document.body.ariaBusy = "true";
  queue = queue
    .then(work)
    .catch((error) => tell(`${failure}${error.message}.`, true))
    .finally(() => (document.body.ariaBusy = String(--waiting > 0)));
  return queue;
}
