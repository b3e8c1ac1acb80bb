"""Lend another environment the packages that a wheel depends on, and no others.

Usage: link-dependencies.py WHEEL SITE_PACKAGES, run by a Python that has those packages. Links take a second, where
installing torch and the rest again takes minutes.
"""

import sys
import zipfile
from importlib.metadata import Distribution, PathDistribution, distribution
from importlib.util import cache_from_source
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def dependencies(root: Distribution) -> set[str]:
    seen: set[tuple[str, str]] = set()
    waiting = [(root, "")]
    while waiting:
        package, extra = waiting.pop()
        for needed in map(Requirement, package.requires or ()):
            if needed.marker is None or needed.marker.evaluate({"extra": extra}):
                new = {(canonicalize_name(needed.name), each) for each in ("", *needed.extras)} - seen
                seen |= new
                waiting += [(distribution(name), each) for name, each in new]
    return {name for name, _ in seen}


def link(package: Distribution, site: Path) -> None:
    """File by file, since packages share folders such as `google`. Scripts lie outside, and are left out."""
    names = [str(file) for file in package.files or () if file.parts[0] != ".."]
    for name in {*names, *(cache_from_source(name) for name in names if name.endswith(".py"))}:
        source, target = Path(package.locate_file(name)), site / name
        if source.exists() and not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.symlink_to(source)


if __name__ == "__main__":
    wheel, site = sys.argv[1:]
    (metadata,) = (folder for folder in zipfile.Path(wheel).iterdir() if folder.name.endswith(".dist-info"))
    for name in dependencies(PathDistribution(metadata)):
        link(distribution(name), Path(site))
