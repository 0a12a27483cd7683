"""Offers constraints.txt as the extra `pinned`.

`uv run` reads no constraints file, but it resolves all extras together, so this gives it the
tested versions. An install that does not ask for the extra is free to take others.
"""

from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class Extras(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        lines = Path(self.root, "constraints.txt").read_text(encoding="utf-8").splitlines()
        pins = [line for line in lines if line and not line.startswith("#")]
        metadata["optional-dependencies"] = {**self.config["extras"], "pinned": pins}
