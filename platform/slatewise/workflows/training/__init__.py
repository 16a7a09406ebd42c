"""Training, evaluating and promoting models. A recipe holds what is particular to each."""
