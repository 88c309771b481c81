// Send a form's file to the API, to be stored or to be predicted from.
import { ROOT, call, say } from "./api.js";

const form = document.querySelector("[data-upload]");
const [picker, button, output] = ["#file", "button", "output"].map((s) => form.querySelector(s));
const isStoring = form.dataset.upload === "/v1/datasets";

// The query and the headers, from the fields that were filled in and from the file's name.
function describe(file) {
  const query = new URLSearchParams(isStoring ? { label: file.name } : {});
  for (const [name, value] of new FormData(form)) {
    const { type } = form.elements[name];
    if (type === "select-one" ? value === "default" : !value.trim()) continue;
    for (const line of type === "textarea" ? value.trim().split(/\s*\n\s*/) : [value]) query.append(name, line);
  }
  const [, ending, zipped] = file.name.toLowerCase().match(/(\.[^.]*)?(\.gz)?$/);
  const types = JSON.parse(picker.dataset.types);
  const headers = { "Content-Type": types[ending] ?? types[".csv"] };
  if (zipped || ending === ".gz") headers["Content-Encoding"] = "gzip";
  if (query.has("charset")) headers["Content-Type"] += `; charset=${encodeURIComponent(query.get("charset").trim())}`;
  query.delete("charset");
  return [query, headers];
}

function refuse({ detail, errors }) {
  const named = form.elements[errors?.[0].pointer.split("/")[1]];
  const field = named?.closest(".field") ? named : picker;
  const message = field === picker ? detail ?? "The reply was cut short. Try again." : errors[0].detail;
  field.closest("details")?.setAttribute("open", "");
  say(document.getElementById(`${field.id}-refusal`), message);
  field.ariaInvalid = true;
  field.focus();
}

async function send(words, request, finish) {
  for (const refusal of form.querySelectorAll(".refusal")) refusal.textContent = "";
  for (const field of form.elements) field.ariaInvalid = null;
  [button.ariaDisabled, output.textContent] = [true, words];
  try {
    await finish(await request);
  } catch (problem) {
    output.textContent = "";
    refuse(problem);
  }
  button.ariaDisabled = null;
}

async function openDataset(reply) {
  location.assign(`${ROOT}/new?dataset=${(await reply.json()).id}`);
}

async function download(reply) {
  const name = `${picker.files[0].name.replace(/(\.\w+){1,2}$/, "")}-predictions.${form.elements.format.value}`;
  const href = URL.createObjectURL(await reply.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  const lacking = Number(reply.headers.get("Pente-Rows-Without-Prediction"));
  const count = lacking === 1 ? "1 row has" : `${lacking.toLocaleString()} rows have`;
  output.textContent = `Downloaded ${name}.${lacking ? ` ${count} no prediction: its error column says why.` : ""}`;
}

form.onsubmit = (event) => {
  event.preventDefault();
  if (button.ariaDisabled) return;
  const [file] = picker.files;
  const [query, headers] = describe(file);
  const request = call(`${form.dataset.upload}?${query}`, { method: "POST", headers, body: file });
  send(`Sending ${file.name}…`, request, isStoring ? openDataset : download);
};
picker.onchange = () => isStoring && picker.files.length && form.requestSubmit();

// A file that is dropped anywhere on the page counts, where the browser would leave the page for it.
document.ondragover = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  if (event.type !== "drop") return;
  picker.files = event.dataTransfer.files;
  picker.focus();
  picker.onchange();
};

document.getElementById("example")?.addEventListener("click", () => {
  const body = JSON.stringify({ data: { x: [1, 2, 3], y: [2, 5, 3] }, label: "Worked example" });
  const headers = { "Content-Type": "application/json" };
  send("Storing the example…", call("/v1/datasets", { method: "POST", headers, body }), openDataset);
});
