"""What most chapters import. The process from which their kernels are forked does so once."""

import gc
import sys
from importlib import import_module

# Altair loads jsonschema, which spends seconds on building a parser for IRIs if this optional
# module is installed, as it is with JupyterLab. No chart has an IRI.
sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]
gc.disable()  # imports make many objects, and free few

for name in (
    "altair",
    "ipykernel.kernelapp",
    "jupyter_book.cli.main",  # the build's main module, which multiprocessing loads in each child
    "matplotlib.backends.backend_svg",
    "matplotlib.figure",
    "networkx",
    "pandas",
    "scipy.stats",
    "torch._dynamo",  # which torch's optimisers load
):
    import_module(name)

gc.freeze()  # or a kernel's first collection would copy all their pages
gc.enable()
gc.set_threshold(20_000)  # figures make many small objects
