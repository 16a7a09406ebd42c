"""A sample of the training pages, and what it says about a new page or text."""

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

RIDGE = 0.1


class Memory(nn.Module):
    """Kernel ridge regression from a page's meaning to its topic. With few pages a topic, it beats a linear layer."""

    def __init__(self, size: int, page_width: int, topics: int) -> None:
        super().__init__()
        self.pages = nn.Buffer(torch.zeros(size, page_width, dtype=torch.half))  # As the tower pooled them.
        self.topics = nn.Buffer(torch.zeros(size, dtype=torch.long))
        self.coefficients = nn.Buffer(torch.zeros(size, topics + 1))

    def fit(self, meanings: Tensor) -> None:
        """`meanings` are those of `pages`, here and in `forward`."""
        kernel = _kernel(meanings, meanings) + RIDGE * torch.eye(len(meanings), device=meanings.device)
        targets = one_hot(self.topics, self.coefficients.shape[1]).float()
        self.coefficients.copy_(torch.linalg.solve_ex(kernel, targets).result)

    def forward(self, meaning: Tensor, meanings: Tensor) -> Tensor:
        """[..., width] to votes [..., topics + 1], each about 0 to 1."""
        return _kernel(meaning, meanings) @ self.coefficients


def crowding(vectors: Tensor, crowd: Tensor, nearest: int) -> Tensor:
    """[..., 1]: the mean cosine to the nearest of the crowd. What is near to everything says little by being near."""
    return (vectors @ crowd.T).topk(min(nearest, len(crowd))).values.mean(-1, keepdim=True)


def _kernel(left: Tensor, right: Tensor) -> Tensor:
    return (left @ right.T - 1).exp()
