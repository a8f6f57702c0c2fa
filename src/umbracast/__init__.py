"""Umbracast: what does this light, eye or camera reach?

The public names are listed in `__init__.pyi`, and each is imported when first used.
"""

import importlib
import pyexpat  # noqa: F401  (under conda it fails once GDAL or Mesa has loaded the system's expat)

import lazy_loader

# Python binds a subpackage to its parent when it is first imported. Have that happen now and undo
# it, so that `umbracast.render` is always the function.
importlib.import_module("umbracast.render")
del globals()["render"]

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
