// Swagger UI puts each route's link inside a button, which a screen reader cannot reach.
const plainTitles = (system) => ({
  components: { DeepLink: ({ text }) => system.React.createElement("span", null, text) },
});

SwaggerUIBundle({
  url: "/api/v1/openapi.json",
  dom_id: "#api",
  validatorUrl: null,
  deepLinking: true,
  defaultModelsExpandDepth: 0,
  syntaxHighlight: false,
  plugins: [plainTitles],
  requestInterceptor(request) {
    request.headers["X-Requested-With"] = "timberwatch";
    return request;
  },
});

// It also leaves these without a name, and long texts out of the keyboard's reach.
const NAMES = {
  ".copy-to-clipboard button": "Copy",
  ".close-modal": "Close",
  ".json-schema-2020-12-accordion": "Show or hide the schema",
  ".body-param__text, input[type=file]": "Request body",
  ".parameters select, .parameters input": null,
};

new MutationObserver(() => {
  for (const [selector, name] of Object.entries(NAMES)) {
    for (const control of document.querySelectorAll(`:is(${selector}):not([aria-label])`)) {
      if (control.matches("button") && control.textContent.trim()) continue;
      control.ariaLabel = name ?? control.closest("[data-param-name]")?.dataset.paramName;
    }
  }
  for (const text of document.querySelectorAll("pre.microlight:not([tabindex])")) text.tabIndex = 0;
}).observe(document.getElementById("api"), { childList: true, subtree: true });
