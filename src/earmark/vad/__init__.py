"""Voice activity detection (VAD) and music detection."""
