"""Speaker verification: a voiceprint improves with every recording, and one threshold holds."""

import lazy_loader

__version__ = "0.1.0"

# The public names are in __init__.pyi. Each loads on first use, so importing earmark is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
