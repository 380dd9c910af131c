"""From samples to speech features: channel selection, preprocessing, SNR, MFCC and log-mel."""
