// Calls to the API, and its refusals as text on a page.

// Not a relative URL: the page's own may hold a password, and fetch refuses those.
export const ROOT = location.origin + document.documentElement.dataset.root;

// The reply if it is a success. Otherwise it throws the problem, whose status is 0 if none came.
export async function call(path, options) {
  const reply = await fetch(ROOT + path, options).catch(() => null);
  if (reply?.ok) return reply;
  const problem = await reply?.json().catch(() => null);
  throw problem?.detail ? problem : { status: 0, detail: "The server is not answering." };
}

// Names between backticks are set as code. Quoted text is the caller's own, and is left alone.
export function say(element, message) {
  element.replaceChildren(...message.split(/("(?:\\.|[^"\\])*"|`[^`]+`)/).map((piece) => {
    if (!/^`.+`$/.test(piece)) return piece;
    return Object.assign(document.createElement("code"), { textContent: piece.slice(1, -1) });
  }));
}
