"""Runs first in a demo's own Python, and sends its calls to the audit's server.

That Python may be old, and has no playlens. Nothing here outlives its process, or imports what the demo does not.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

SERVER = os.environ.get("PLAYLENS_URL", "")
HOSTS = os.environ.get("PLAYLENS_REDIRECT", "").split()
MODELS = ("laya.agent", "strands_decider.infer", "strands_decider.modeling", "strands_decider.vision")
CLIENTS = ("http.client", "urllib3.connection", "httpx", "httpx2")


class Finder:
    """Takes the place of the modules that load a model, and mends each HTTP client once it is loaded."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name in MODELS:
            from playlens_models import StandIn

            return ModuleSpec(name, StandIn())
        if not HOSTS or name not in CLIENTS:
            return None
        from playlens_redirect import Redirecting

        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path)  # type: ignore[arg-type]
            if spec:
                spec.loader = Redirecting(spec.loader, SERVER, HOSTS)
                return spec
        return None


def run_the_one_that_this_hides() -> None:
    here = os.path.dirname(__file__)  # noqa: PTH120
    spec = PathFinder.find_spec("sitecustomize", [folder for folder in sys.path if folder != here])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if SERVER:
    sys.meta_path.insert(0, Finder())
    # A .pth file may have imported one already.
    for loaded in filter(sys.modules.__contains__, CLIENTS if HOSTS else ()):
        from playlens_redirect import redirect

        redirect(sys.modules[loaded], SERVER, HOSTS)
    run_the_one_that_this_hides()
