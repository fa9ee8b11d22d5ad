"""graphmem: a temporal knowledge-graph store for AI agents. Start with `Memory`.

The names here are the public ones; the modules below are not. `__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.1.0"
