"""The handwriting tower: TrOCR, which reads a line at a time."""

import re
from collections.abc import Sequence

import numpy as np
from PIL import Image
from tokenizers import Tokenizer, decoders, models

from slatewise.hardware import Hardware
from slatewise.intake.decoding import Pixels
from slatewise.models.towers.weights import weights_folder

LINES_PER_CALL = 16
MOST_TOKENS = 48


class HandwritingTower:
    def __init__(self, source: str, hardware: Hardware) -> None:
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        torch.set_num_threads(hardware.threads)
        folder, self._device = weights_folder(source), hardware.device
        self._dtype = torch.bfloat16 if hardware.precision == "bf16" else torch.float32
        self._model = (
            transformers.VisionEncoderDecoderModel.from_pretrained(folder, dtype=self._dtype).to(self._device).eval()
        )
        self._tokenizer = Tokenizer(models.BPE.from_file(str(folder / "vocab.json"), str(folder / "merges.txt")))
        self._tokenizer.decoder = decoders.ByteLevel()

    def __call__(self, lines: Sequence[Pixels]) -> list[tuple[str, float]]:
        """Each line's text, and the chance of its least likely token. A line that does not end has a chance of 0."""
        return [
            each for at in range(0, len(lines), LINES_PER_CALL) for each in self._read(lines[at : at + LINES_PER_CALL])
        ]

    def _read(self, lines: Sequence[Pixels]) -> list[tuple[str, float]]:
        import torch

        side, settings = self._model.config.encoder.image_size, self._model.generation_config
        resized = [np.asarray(Image.fromarray(each).resize((side, side), Image.Resampling.BILINEAR)) for each in lines]
        pixels = (torch.tensor(np.stack(resized)).permute(0, 3, 1, 2) / 127.5 - 1).to(self._device, self._dtype)
        with torch.inference_mode():
            # The model's own default is no cache, which projects the whole image again for every token.
            written = self._model.generate(
                pixels, use_cache=True, max_new_tokens=MOST_TOKENS, output_logits=True, return_dict_in_generate=True
            )
            tokens = written.sequences[:, 1:]
            chances = torch.stack([each.float().softmax(-1).amax(-1) for each in written.logits], dim=1)
        found = []
        for row, each in zip(tokens.tolist(), chances.tolist(), strict=True):
            end = row.index(settings.eos_token_id) if settings.eos_token_id in row else 0
            text = self._tokenizer.decode([token for token in row[:end] if token != settings.bos_token_id])
            found.append((tidied(text), min(each[:end], default=0.0)))
        return found


def tidied(text: str) -> str:
    """It learnt from transcripts that set punctuation apart."""
    return re.sub(r" (?=[.,;:!?)]|'(s|t|re|ll|ve|d|m)\b)|(?<=\() ", "", text.strip())
