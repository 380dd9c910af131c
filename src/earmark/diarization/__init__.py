"""Speaker diarization: offline clustering of segments into voices, and online tracking."""
