"""The HTTP and WebSocket API, and its web page: a FastAPI layer over `earmark.service`."""
