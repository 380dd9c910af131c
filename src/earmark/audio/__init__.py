"""Audio input: decoding, resampling, buffering of live streams, and data augmentation."""
