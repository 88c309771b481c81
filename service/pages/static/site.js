// What every page does: stay current, show where a table is cut off, and delete.
import { ROOT, call, say } from "./api.js";

// A page that the browser kept for its Back button shows things as they were.
addEventListener("pageshow", (event) => event.persisted && location.reload());

const overflow = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const isCut = target.scrollWidth > target.clientWidth + 1;
    target.previousElementSibling.hidden = !isCut;
    target.tabIndex = isCut ? 0 : -1;
  }
});
for (const table of document.querySelectorAll(".scroll")) {
  table.insertAdjacentHTML("beforebegin", '<p class="cue" hidden>Scroll sideways for more →</p>');
  overflow.observe(table);
}

for (const button of document.querySelectorAll("[data-delete]")) {
  const complaint = Object.assign(document.createElement("span"), { className: "refusal", role: "alert" });
  button.onclick = async () => {
    if (!confirm(`Delete ${button.dataset.name}? This cannot be undone.`)) return;
    try {
      await call(button.dataset.delete, { method: "DELETE" });
    } catch (problem) {
      button.after(complaint);
      if (problem.status !== 404) return say(complaint, `Not deleted. ${problem.detail}`);
    }
    if (button.closest("table")) location.reload();
    else location.assign(`${ROOT}/`);
  };
}
