// With no validator, Swagger UI asks nothing of any other site.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#api", validatorUrl: null });
