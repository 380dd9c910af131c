"""One recipe for each training preset: its options, and the steps that fit its back end."""
