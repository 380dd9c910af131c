"""Live sessions: verify, identify or enroll while the audio arrives."""
