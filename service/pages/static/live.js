// Follow a job until it ends, then load the page that shows its result.
const live = document.getElementById("live");
const detail = document.getElementById("detail");
const status = document.getElementById("status");
// Not a relative URL: the page's own may hold a password, and fetch refuses those.
const address = location.origin + live.dataset.address;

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

async function follow() {
  try {
    const reply = await fetch(address);
    const job = await reply.json();
    if (job.finished_at) return location.reload();
    if (!reply.ok) {
      detail.textContent = job.detail;
      if (reply.status === 404) return;
    } else {
      live.querySelector("progress").value = job.progress.fraction;
      status.textContent = job.status;
      status.className = `status ${job.status}`;
      detail.textContent = describe(job);
    }
  } catch {
    detail.textContent = "The server is not answering. Trying again.";
  }
  setTimeout(follow, 400);
}

live.querySelector("button").onclick = () => fetch(`${address}/cancel`, { method: "POST" });
follow();
