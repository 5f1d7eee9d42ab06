"""Feature selection that was learnt offline, for scikit-learn and TPOT.

The public names are in ``__init__.pyi``. They are imported on first use, so that the command line
starts at once.
"""

from lazy_loader import attach_stub

from fspl_tpot.migrations import MovedModuleFinder as _MovedModuleFinder

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
_MovedModuleFinder.install()
