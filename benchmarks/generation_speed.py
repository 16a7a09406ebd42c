"""Summaries a second from a bundle's decoder, beside transformers' fp32 `generate` with the same weights and batches.

Both encode the same prompts and attend to the same conditions. Both are greedy, and ban the same repeats.
"""

import argparse
import json
import time
from dataclasses import replace

import torch
from transformers.modeling_outputs import BaseModelOutput

from slatewise.config import Settings
from slatewise.models.feedback.model import FeedbackModel
from slatewise.models.feedback.writer import Writer
from slatewise.storage import files
from slatewise.storage.bundles import Shelf
from slatewise.workflows.running import run_here
from slatewise.workflows.summary import no_progress
from slatewise.workflows.training.feedback import FeedbackRecipe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("bundle")
    parser.add_argument("--answers", type=int, default=144)
    arguments, settings = parser.parse_args(), Settings()
    recipe = FeedbackRecipe(files.to_uri(arguments.data), settings, run_here, no_progress)
    model, hardware = FeedbackModel.of(Shelf.open(settings, arguments.bundle), settings), recipe.towers.hardware
    graded = recipe.answers("test")[: arguments.answers]
    ours, plain = Writer.of(model, hardware), Writer.of(model, replace(hardware, precision="fp32")).decoder

    batches, memory = [], ours.decoder.memory
    ours.decoder.memory = lambda *inputs: batches.append(inputs) or memory(*inputs)
    ours(recipe.observe(model.config, graded), [each.response.background for each in graded], [None] * len(graded))

    def generate(*inputs: torch.Tensor) -> list[list[int]]:
        states, mask = plain.memory(*inputs)
        limits = {"max_new_tokens": plain.config.summary_tokens, "no_repeat_ngram_size": plain.config.no_repeat}
        ids = plain.model.generate(
            encoder_outputs=BaseModelOutput(states), attention_mask=mask, do_sample=False, **limits
        )
        return [[each for each in row if each] for row in ids.tolist()]

    figures = {}
    with torch.no_grad():
        for name, write in {
            "ours": lambda *inputs: ours.decoder.write(*memory(*inputs))[0],
            "generate": generate,
        }.items():
            write(*batches[0])
            started = time.perf_counter()
            texts = [text for batch in batches for text in write(*batch)]
            figures[name] = len(texts) / (time.perf_counter() - started)
            figures[f"{name}_tokens_each"] = sum(map(len, texts)) / len(texts)
    figures["ratio"] = figures["ours"] / figures["generate"]
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
