"""/v1/search"""

from pydantic import BaseModel, Field

from serve_apps.callers import Caller, router
from serve_apps.fields import File, Id, Text, examples
from serve_apps.routes.personalised import ForStudent, chosen_page, chosen_student
from serve_apps.tenants import about
from slatewise.records import InputError
from slatewise.workflows.corpus import MAX_RESULTS, Hit

routes = router("embedding", "Embedding")


class SearchRequest(ForStudent):
    model_config = examples({"query": "a lever and its fulcrum", "top": 5})

    query: Text | None = None
    image: File | None = Field(None, description="Look for pages like this one, in place of a query.")
    corpus: Id = Field("default", description="As named by `slatewise corpora add`.")
    top: int = Field(10, ge=1, le=MAX_RESULTS)


class Hits(BaseModel):
    hits: list[Hit]
    model_version: str
    graph_version: int


@routes.post("/search")
def search(body: SearchRequest, caller: Caller) -> Hits:
    """The pages of a corpus that are nearest to a text or an image."""
    if bool(body.query) == bool(body.image):
        raise InputError("give either a query or an image")
    corpus = caller.tenant.corpus(body.corpus)
    material, graph = corpus.material, corpus.material.graph()
    student = chosen_student(body, caller, is_used=bool(graph.concepts))
    if student is not None:
        graph = material.personaliser(graph).lens.graph
    if body.image:
        page = chosen_page(caller, body.image, "image", body.page)
        with about("image"):
            material.features(*page)
        hits = corpus.search_by_page(*page, body.top, student)
    else:
        hits = corpus.search_by_text(body.query or "", body.top, student)
    return Hits(hits=hits, model_version=material.predictor.model.version, graph_version=graph.version)
