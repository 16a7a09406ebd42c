"""The pre-trained towers, and the predictors built on them."""
