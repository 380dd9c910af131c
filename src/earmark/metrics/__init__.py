"""Error metrics: EER, DCF and Cllr for detection, and DER for diarization."""
