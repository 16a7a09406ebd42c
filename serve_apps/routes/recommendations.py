"""/v1/recommendations"""

from typing import Literal

from pydantic import BaseModel, Field

from serve_apps.callers import Caller, router
from serve_apps.fields import Body, Id, examples
from slatewise.workflows.material import Material
from slatewise.workflows.recommend import Recommender

routes = router("embedding", "Embedding")


class RecommendationsRequest(Body):
    model_config = examples({"student_id": "007"})

    student_id: Id
    top: int = Field(3, ge=1, le=20, description="How many concepts.")
    corpus: Id | None = Field(None, description="One to take figures from, besides the items' own pictures.")


class Suggested(BaseModel):
    name: str = Field(description="An item's identifier, or a figure's path in its corpus.")
    reason: str
    question: str
    page: int


class Recommended(BaseModel):
    concept_id: str
    name: str
    action: Literal["practise", "check", "start"]
    reason: str
    items: list[Suggested]
    figures: list[Suggested]


class Recommendations(BaseModel):
    student_id: str
    recommendations: list[Recommended]
    model_version: str
    learner_version: str
    graph_version: int


@routes.post("/recommendations")
def recommendations(body: RecommendationsRequest, caller: Caller) -> Recommendations:
    """What a student should work on next, with items and figures, and why."""
    caller.require(body.student_id)
    tenant = caller.tenant
    corpus = tenant.corpus(body.corpus) if body.corpus else None
    material: Material = corpus.material if corpus else tenant.material()
    recommender = Recommender(tenant.store, tenant.learner, material, corpus)
    (standing,) = next(recommender.standings([body.student_id], None, body.top))
    return Recommendations(
        student_id=body.student_id,
        recommendations=[Recommended.model_validate(each, from_attributes=True) for each in standing.recommendations],
        model_version=material.predictor.model.version,
        learner_version=tenant.learner.tracer.version,
        graph_version=recommender.graph.version,
    )
