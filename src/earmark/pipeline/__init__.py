"""The path from audio to an analyzed recording, which files and live calls share."""
