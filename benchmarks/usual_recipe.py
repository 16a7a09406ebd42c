"""The baseline for `embed`: Ray Data, a full Pillow decode and transformers in fp32, with a worker on every core."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from slatewise.config import Settings
from slatewise.hardware import usable_cores
from slatewise.models.towers.weights import weights_folder
from slatewise.pipelines.cluster import ray_session

BATCH = 8


class Embed:
    def __init__(self, folder: str) -> None:
        import torch
        from transformers import AutoImageProcessor, SiglipVisionModel

        self.processor = AutoImageProcessor.from_pretrained(folder)
        self.model = SiglipVisionModel.from_pretrained(folder, dtype=torch.float32).eval()

    def __call__(self, batch: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        import torch

        pixels = [self.processor(images=decode(path), return_tensors="pt").pixel_values for path in batch["item"]]
        with torch.inference_mode():
            vectors = self.model(pixel_values=torch.cat(pixels)).pooler_output.numpy()
        return {"path": np.array([Path(path).name for path in batch["item"]]), "embedding": vectors}


def decode(path: str) -> Image.Image:
    if not path.endswith(".pdf"):
        return Image.open(path).convert("RGB")
    import pypdfium2

    page = pypdfium2.PdfDocument(path)[0]
    height = next(page.get_objects()).get_px_size()[1]
    return page.render(scale=(height - 1e-6) / page.get_height()).to_pil().convert("RGB")


def main(source: str, out: str) -> None:
    settings = Settings()
    paths = sorted(str(path) for path in Path(source).iterdir())
    with ray_session(settings):
        import ray.data

        ray.data.from_items(paths, override_num_blocks=len(paths) // BATCH).map_batches(
            Embed,
            fn_constructor_args=[str(weights_folder(settings.image_model))],
            batch_size=BATCH,
            num_cpus=1,
            compute=ray.data.ActorPoolStrategy(size=usable_cores()),
        ).materialize().write_parquet(f"{out}/embeddings")


if __name__ == "__main__":
    main(*sys.argv[1:])
