import os
import signal
import sys
from pathlib import Path

import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from slatewise.config import Settings
from slatewise.pipelines.cluster import ray_session
from slatewise.pipelines.train import train_on_ray
from slatewise.workflows.training.looping import train_here
from slatewise.workflows.training.train import Training
from tests.support.files import write_examples


class Watched:
    """A task whose first worker writes down each step's gradients, and whose last worker is killed once."""

    def __init__(self, task, folder, kill_at_step=None):
        self.task, self.folder, self.kill_at_step = task, folder, kill_at_step
        self.loop, self.size, self.load, self.validate = task.loop, task.size, task.load, task.validate

    def build(self, device):
        model, steps = self.task.build(device), []
        rank = torch.distributed.get_rank() if torch.distributed.is_initialized() else 0

        def before_step(optimizer, *_):
            if rank == 0 and not (self.folder / "killed").exists():
                gradients = {name: each.grad for name, each in model.named_parameters() if each.grad is not None}
                torch.save(gradients, self.folder / f"{len(steps)}.pt")
            if rank == 1 and len(steps) == self.kill_at_step and not (self.folder / "killed").exists():
                (self.folder / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            steps.append(None)

        self.hook = register_optimizer_step_pre_hook(before_step)
        return model


@pytest.mark.slow
def test_two_workers_give_one_workers_gradients_and_outlive_a_kill(settings, tmp_path):
    """The batch of 7 splits unevenly. There are three steps to an epoch."""
    settings = settings.model_copy(update={"precision": "fp32"})
    changes = ["loop.batch_size=7", "loop.epochs=4", "loop.learning_rate=0.003", "loop.max_gradient_norm=1e9"]
    training = Training("embedding", write_examples(tmp_path / "data"), settings, "tiny", changes)
    for name in ("one", "two"):
        (tmp_path / name).mkdir()

    def alone(task, *arguments):
        train_here(watched := Watched(task, tmp_path / "one"), *arguments)
        watched.hook.remove()

    def together(task, *arguments):
        import ray.cloudpickle

        ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
        train_on_ray(Watched(task, tmp_path / "two", kill_at_step=7), *arguments, workers=2)

    one = training.run(alone)
    with ray_session(Settings()):
        two = training.run(together)

    for step in range(3):
        ours, theirs = (torch.load(tmp_path / name / f"{step}.pt") for name in ("one", "two"))
        torch.testing.assert_close(theirs, ours, rtol=1e-3, atol=1e-4)
    assert all(each.abs().max() > 0 for each in ours.values())
    assert (tmp_path / "two/killed").exists()
    assert len(two.history) == 5
    assert two.history[2]["time"] < (tmp_path / "two/killed").stat().st_mtime < two.history[3]["time"]
    for name in ("loss/topic", "loss/contrastive"):
        assert two.history[-1][name] == pytest.approx(one.history[-1][name], rel=1e-2)
    assert Path(two.curves, "events.out.tfevents.0").read_bytes().count(b"validation/score") == 5
