"""Slatewise turns students' work, scanned or typed, into skill diagnoses and feedback."""

from typing import TYPE_CHECKING, Any

from slatewise.records import Assessment, Finding, InputError, SetupError

if TYPE_CHECKING:
    from slatewise.workflows.api import Slatewise

__all__ = ["Assessment", "Finding", "InputError", "SetupError", "Slatewise"]


def __getattr__(name: str) -> Any:
    """Imported on demand, so that `slatewise --help` and the decoder's process start quickly."""
    if name == "Slatewise":
        from slatewise.workflows.api import Slatewise

        return Slatewise
    raise AttributeError(f"module 'slatewise' has no attribute {name!r}")
