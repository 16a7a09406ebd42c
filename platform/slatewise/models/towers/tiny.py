"""The real architectures with tiny random weights, for the `tiny` presets and the tests. Nothing is downloaded."""

import json
import string
from pathlib import Path

from filelock import FileLock

CHARACTERS = string.ascii_lowercase + string.digits
WORDS = ["[PAD]", "</s>", "[UNK]", "[CLS]", "[SEP]"]
WORDS += [prefix + each for prefix in ("", "##") for each in CHARACTERS]
NAMES = ("image_model", "sentence_model", "entailment_model", "decoder_model", "detector_model", "handwriting_model")
SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}


def tiny_towers(folder: Path) -> dict[str, str]:
    """The settings that name them. They are written to the folder if they are not there."""
    sources = {name: str(folder / name) for name in NAMES}
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if not all(Path(source, "tokenizer.json").exists() for source in sources.values()):
            _write(folder)
    return sources | {"grading_model": sources["entailment_model"]}


def _write(folder: Path) -> None:
    import tokenizers
    import torch
    import transformers

    tokenizer = tokenizers.BertWordPieceTokenizer({word: index for index, word in enumerate(WORDS)})
    text = {**SIZES, "vocab_size": len(WORDS)}
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    models = {
        "image_model": transformers.SiglipModel(
            transformers.SiglipConfig(
                text_config={**text, "bos_token_id": 3, "eos_token_id": 1},
                vision_config={**SIZES, "image_size": 32, "patch_size": 8},
            )
        ),
        "sentence_model": transformers.BertModel(transformers.BertConfig(**text)),
        "entailment_model": transformers.DebertaV2ForSequenceClassification(
            transformers.DebertaV2Config(
                **text,
                pooler_hidden_size=32,
                relative_attention=True,
                position_buckets=256,
                pos_att_type=["p2c", "c2p"],
                initializer_range=0.2,
                id2label={0: "contradiction", 1: "entailment", 2: "neutral"},
            )
        ),
        "decoder_model": transformers.T5ForConditionalGeneration(
            transformers.T5Config(
                vocab_size=len(WORDS), d_model=32, d_kv=16, d_ff=64, num_layers=1, num_heads=2, decoder_start_token_id=0
            )
        ),
        "detector_model": transformers.OwlViTForObjectDetection(
            transformers.OwlViTConfig(
                text_config={**text, "bos_token_id": 0, "eos_token_id": 1},
                vision_config={**SIZES, "image_size": 56, "patch_size": 8},
                projection_dim=32,
            )
        ),
        "handwriting_model": transformers.VisionEncoderDecoderModel(
            encoder=transformers.ViTModel(transformers.ViTConfig(**SIZES, image_size=32, patch_size=8)),
            decoder=transformers.TrOCRForCausalLM(
                transformers.TrOCRConfig(
                    vocab_size=len(WORDS), d_model=32, decoder_layers=1, decoder_attention_heads=2, decoder_ffn_dim=64
                )
            ),
        ),
    }
    pieces = ["<|startoftext|>", "<|endoftext|>", *(each + end for end in ("", "</w>") for each in CHARACTERS)]
    for name, model in models.items():
        model.save_pretrained(folder / name)
        if name in ("detector_model", "handwriting_model"):
            (folder / name / "vocab.json").write_text(json.dumps({each: at for at, each in enumerate(pieces)}))
            (folder / name / "merges.txt").write_text("#version: 0.2\n")
        tokenizer.save(str(folder / name / "tokenizer.json"))
