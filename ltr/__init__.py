"""Learning to rank for contextual venue suggestion, with TREC-style evaluation.

The public names are listed in `__init__.pyi`. Each loads on first use, so that scoring a run does
not wait for the learners.
"""

import lazy_loader

__version__ = "0.3.0.dev0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
