SwaggerUIBundle({
  url: "/api/v1/openapi.json",
  dom_id: "#api",
  validatorUrl: null,
  deepLinking: true,
  docExpansion: "list",
  defaultModelsExpandDepth: 0,
  syntaxHighlight: false,
  requestInterceptor(request) {
    request.headers["X-Requested-With"] = "timberwatch";
    return request;
  },
});
