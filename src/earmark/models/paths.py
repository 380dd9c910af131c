"""The locations of bundled data and of downloaded models."""

import os
from pathlib import Path

import platformdirs

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
DEMO_DIRECTORY = DATA_DIRECTORY / "demo"
BUILT_IN_MODEL_PATH = DATA_DIRECTORY / "telephone.safetensors"


def get_model_directory() -> Path:
    """Return EARMARK_MODELS, or else `models` in the user's cache directory. It may not exist."""
    default_directory = platformdirs.user_cache_path("earmark", appauthor=False) / "models"
    return Path(os.environ.get("EARMARK_MODELS") or default_directory).expanduser().absolute()
