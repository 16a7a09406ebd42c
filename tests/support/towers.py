"""The real architectures with tiny random weights, so that tests need no download."""

import string

WORDS = ["[PAD]", "</s>", "[UNK]", "[CLS]", "[SEP]"]
WORDS += [prefix + each for prefix in ("", "##") for each in string.ascii_lowercase + string.digits]
SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}


def write_tiny_towers(folder):
    """Returns the settings that name them."""
    import tokenizers
    import torch
    import transformers

    tokenizer = tokenizers.BertWordPieceTokenizer({word: index for index, word in enumerate(WORDS)})
    text = {**SIZES, "vocab_size": len(WORDS)}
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
    }
    for name, model in models.items():
        model.save_pretrained(folder / name)
        tokenizer.save(str(folder / name / "tokenizer.json"))
    return {name: str(folder / name) for name in models}
