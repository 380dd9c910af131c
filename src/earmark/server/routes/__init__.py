"""The routes. A route's `name` is its label in /metrics and its OpenAPI operation id."""
