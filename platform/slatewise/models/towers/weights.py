"""Finding a tower's files: a folder, or a Hugging Face repository as `name` or `name@revision`."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from slatewise.hardware import switch_off_telemetry
from slatewise.records import SetupError, fingerprint

NEEDED: tuple[str, ...] = ("config.json", "model.safetensors", "tokenizer.json")
WANTED = (
    *NEEDED,
    "preprocessor_config.json",
    "generation_config.json",
    "tokenizer_config.json",
    "vocab.json",
    "merges.txt",
)


@cache
def weights_folder(source: str) -> Path:
    """The folder that holds the tower. The hub is asked only for what the local cache lacks."""
    if Path(source).is_dir():
        return Path(source)
    switch_off_telemetry()
    import huggingface_hub as hub

    name, _, revision = source.partition("@")
    needed = NEEDED
    if name.startswith("timm/") or "owlvit" in name or "trocr" in name:  # They have no tokenizer.json.
        needed = (*NEEDED[:2], *(() if name.startswith("timm/") else ("vocab.json", "merges.txt")))
    try:
        cached = [hub.try_to_load_from_cache(name, file, revision=revision or None) for file in needed]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        return Path(hub.snapshot_download(name, revision=revision or None, allow_patterns=list(WANTED)))
    except Exception as error:
        raise SetupError(
            f"the model {source} is not a folder, is not in the Hugging Face cache and could not be "
            f"downloaded ({type(error).__name__}). Connect once, or copy the cache here and set HF_HOME"
        ) from error


def tower_config(source: str) -> dict[str, Any]:
    config: dict[str, Any] = json.loads((weights_folder(source) / "config.json").read_text())
    return config


@cache
def weights_version(source: str) -> str:
    """Changes when the weights do. A pinned revision needs no download to tell."""
    if not Path(source).is_dir():
        name, _, revision = source.partition("@")
        return fingerprint(name, revision if len(revision) == 40 else weights_folder(source).name)
    with (Path(source) / "model.safetensors").open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
