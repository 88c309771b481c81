const domNode = document.getElementById("reference");

// What JSON holds for a query's text. Text that will not convert is left for the API to refuse.
function typed(text, { type }) {
  const types = [type].flat();
  if (types.includes("boolean")) return { true: true, false: false }[text] ?? text;
  const isNumber = types.some((name) => name === "number" || name === "integer");
  return isNumber && Number.isFinite(Number(text)) ? Number(text) : text;
}

// A submission's query is for a file. Beside JSON, what was typed there belongs in the body.
function moveOptionsToBody(request) {
  const url = new URL(request.url, location.origin);
  const path = url.pathname.match(/\/v1\/(fits|batches|datasets)$/)?.[0];
  if (!path || request.headers["Content-Type"] !== "application/json") return request;
  const { parameters } = reference.specSelectors.specJson().toJS().paths[path].post;
  const options = {};
  for (const { name, schema } of parameters.filter(({ name }) => url.searchParams.has(name))) {
    const values = url.searchParams.getAll(name).map((text) => typed(text, schema.items ?? schema));
    options[name] = schema.items ? values : values[0];
  }
  try {
    request.body = JSON.stringify({ ...JSON.parse(request.body), ...options });
    request.url = url.origin + url.pathname;
  } catch {
    // The API says what is wrong with a body that is not JSON.
  }
  return request;
}

const reference = SwaggerUIBundle({
  domNode,
  // Not a relative URL: the page's own may hold a password, and fetch refuses those.
  url: location.origin + domNode.dataset.spec,
  validatorUrl: null, // so the page calls no other host
  tryItOutEnabled: true,
  requestInterceptor: moveOptionsToBody,
});
