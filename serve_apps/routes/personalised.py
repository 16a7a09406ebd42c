"""What embeddings and search have in common: a page, and the student that it is for."""

from typing import Self

from pydantic import Field, model_validator

from serve_apps.callers import Caller
from serve_apps.fields import Body, Chances, Id
from slatewise.records import Document, InputError
from slatewise.workflows.personalising import Student


class ForStudent(Body):
    student_id: Id | None = Field(None, description="Stress what this student is weak in.")
    mastery: Chances | None = Field(None, description="The same for mastery by concept, in place of a student's.")
    page: int | None = Field(None, ge=1, description="Which page of a file that has several.")

    @model_validator(mode="after")
    def _one_student(self) -> Self:
        if self.student_id and self.mastery is not None:
            raise ValueError("give student_id or mastery, not both")
        return self


def chosen_student(body: ForStudent, caller: Caller, is_used: bool) -> Student | None:
    """One who is not used, for want of an image or a graph, is checked all the same."""
    if body.student_id:
        (caller.may_reach if is_used else caller.require)(body.student_id)
    elif body.mastery and not is_used:
        caller.tenant.material().personaliser().assessed(body.mastery)
    return (body.student_id or body.mastery or None) if is_used else None


def chosen_page(caller: Caller, data: bytes, name: str, page: int | None) -> tuple[Document, int]:
    document = caller.tenant.open(data, name)
    if (page or 0) > document.pages or (page is None and document.pages > 1):
        raise InputError(f"{name} has {document.pages:,} pages: choose one with `page`")
    return document, page or 1
