// Follow a job until it ends or is gone, then load the page that says so.
import { call, say } from "./api.js";

const live = document.getElementById("live");
const detail = document.getElementById("detail");
const badge = document.querySelector(`[data-status="${live.dataset.job}"]`);
const path = `/v1/jobs/${live.dataset.job}`;
let [isCanceling, timer] = [false, null];

function describe({ status, progress }) {
  if (status === "queued") return "Waiting for a worker.";
  if ("total" in progress) {
    const done = progress.succeeded + progress.failed;
    return `${done.toLocaleString()} of ${progress.total.toLocaleString()} datasets done.`;
  }
  if (progress.loss === null) return "Reading the rows.";
  return `${progress.iterations.toLocaleString()} steps, loss ${progress.loss.toPrecision(8)}, ` +
    `gradient norm ${progress.gradient_norm?.toPrecision(3) ?? "too large to show"}.`;
}

function show(status, words) {
  if (badge) Object.assign(badge, { textContent: status, className: `status ${status}` });
  say(detail, words);
}

// Once Cancel is pressed, each call asks for it again, so that one gets through an outage.
async function follow() {
  try {
    const reply = await (isCanceling ? call(`${path}/cancel`, { method: "POST" }) : call(path));
    const job = await reply.json();
    if (job.finished_at) return location.reload();
    live.querySelector("progress").value = job.progress.fraction;
    show(job.status, isCanceling ? "Canceling." : describe(job));
  } catch (problem) {
    if (problem.status === 404) return location.reload();
    const plan = isCanceling ? "Not canceled yet: keep this page open, and it will try again." : "Trying again.";
    show("unknown", `${problem.detail ?? "The reply was cut short."} ${plan}`);
  }
  clearTimeout(timer);
  timer = setTimeout(follow, 400);
}

live.querySelector("button").onclick = () => {
  isCanceling = true;
  say(detail, "Canceling.");
  follow();
};
follow();
