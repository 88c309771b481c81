const domNode = document.getElementById("reference");
// With no validator, the page calls no other host.
SwaggerUIBundle({ domNode, url: domNode.dataset.spec, validatorUrl: null, tryItOutEnabled: true });
