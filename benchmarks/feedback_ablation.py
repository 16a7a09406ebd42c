"""A bundle's summaries on a test split: as they are shown, the decoder's own, and with parts taken away."""

import argparse
import json
from collections import defaultdict
from dataclasses import replace
from random import Random

from slatewise.config import Settings
from slatewise.models.feedback.compose import summary_of
from slatewise.models.feedback.measures import summary_figures
from slatewise.models.feedback.model import FeedbackModel
from slatewise.models.feedback.predictor import FeedbackPredictor
from slatewise.storage import files
from slatewise.storage.bundles import Shelf
from slatewise.workflows.running import run_here
from slatewise.workflows.summary import no_progress
from slatewise.workflows.training.feedback import FeedbackRecipe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("bundle")
    parser.add_argument("--split", default="test")
    arguments, settings = parser.parse_args(), Settings()
    recipe = FeedbackRecipe(files.to_uri(arguments.data), settings, run_here, no_progress)
    model, graded = FeedbackModel.of(Shelf.open(settings, arguments.bundle), settings), recipe.answers(arguments.split)
    writer = FeedbackPredictor(model, recipe.towers).writer
    inputs = recipe.observe(model.config, graded), [each.response.background for each in graded], [None] * len(graded)
    written = writer(*inputs)
    shown = [each.judgement.summary or summary_of(each.judgement) for each in written]

    random, by_item = Random(0), defaultdict(list)
    for at, each in enumerate(graded):
        by_item[each.response.item].append(at)
    others = [
        random.choice([e for e in by_item[each.response.item] if e != at] or [at]) for at, each in enumerate(graded)
    ]
    rows = {
        "as shown": shown,
        "fed another student's answer to the question": [shown[at] for at in others],
        "the decoder's own, unchecked": [each.draft for each in written],
        "the same without the highlighter": [each.draft for each in replace(writer, with_highlighter=False)(*inputs)],
        "composed": [summary_of(each.judgement) for each in written],
        "always saying that it is correct": ["The response is correct."] * len(graded),
    }
    for name, summaries in rows.items():
        print(name, json.dumps({key: round(value, 3) for key, value in summary_figures(graded, summaries).items()}))


if __name__ == "__main__":
    main()
