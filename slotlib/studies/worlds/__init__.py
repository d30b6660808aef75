"""Learn any finite world, and prove that the model is exact at every length.

The public names load on first use, so that `models` and `task` can be imported alone.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
