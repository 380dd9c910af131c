"""API keys, permissions, rate limits, idempotency and auditing, without a web framework."""
