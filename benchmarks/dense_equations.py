"""The personalised vector, straight from the corrected equations: one student and one head at a time, all dense."""

import numpy as np
import torch


def softmax(values: np.ndarray) -> np.ndarray:
    powers = np.exp(values - values.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def dense_vector(lens, known, mastery: np.ndarray) -> np.ndarray:
    """For the first page of `known` and one student's mastery [concepts]. It uses none of the product's shortcuts."""
    network, pages = lens.head.network, known.pages
    config = network.config
    concepts, chances = (each[0].numpy() for each in known.matches)
    need = (chances * (1 - mastery[concepts])).sum(axis=1)
    w = 1 / (1 + np.exp(-config.sharpness * (need - need.mean())))  # Eq. 10

    regions = pages.region_meaning[0].numpy()
    projected = regions * np.float32(regions.shape[1] ** 0.5) @ network.attention.project.weight.numpy().T
    allowed = pages.distances[0].numpy() <= 2
    pooled = []
    for q, k, v in projected.reshape(len(regions), 3, config.heads, -1).transpose(2, 1, 0, 3):
        alpha = softmax(np.where(allowed, q @ k.T / config.head_width**0.5, -np.inf))  # Eq. 4
        alpha = alpha * np.sqrt(np.outer(w, w))  # Eq. 11
        pooled.append(w / w.sum() @ (alpha / alpha.sum(axis=1, keepdims=True) @ v))  # Eq. 12 and 13

    logits = np.log(pages.shares[0].numpy())
    moved = softmax(logits + 0.5 * np.log(w)) - softmax(logits)
    instance = pages.pooled[0].numpy() + moved @ pages.regions[0].numpy()
    instance += config.residual * network.to_instance.weight.numpy() @ np.concatenate(pooled)
    parts = known.parts._replace(
        crowding=known.parts.crowding[:1],
        instance=torch.from_numpy(instance / np.linalg.norm(instance))[None],
        topic_logits=known.parts.topic_logits[:1]
        + config.topic_pull * torch.from_numpy(moved) @ known.region_topics[0],
    )
    return network.page_vectors(parts)[0].numpy()
