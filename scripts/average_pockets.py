"""The mean of a pocket's stages of training, calibrated anew. Each stage stalls in a few places of its own."""

import argparse
from pathlib import Path

import torch

from playlens.runs.folder import OutputFolder
from playlens.runs.plan import Plan
from playlens.runs.run import Run
from playlens.training.checkpoint import save_checkpoint
from playlens.training.curriculum import HELD_OUT, round_file
from playlens.training.examples import load_examples
from playlens.training.learner import Learner
from playlens.training.loop import evaluate
from playlens.training.models import load_base
from playlens.training.result import Training
from playlens.training.train import CHECKPOINT

#: What the mean takes over from the last stage's record.
KEPT = ("games", "seeds", "settings", "parameters", "accuracy_before")


def mean(stages: list[dict[str, torch.Tensor]]) -> dict[str, torch.Tensor]:
    """The last stage has the most tokens, and stands in for the others where they lack one."""
    return {
        name: torch.stack([torch.cat([stage[name], last[len(stage[name]) :]]) for stage in stages]).mean(0)
        for name, last in stages[-1].items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="+", help="in the order that they were trained")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--examples", type=Path, required=True, help="the last stage's")
    given = parser.parse_args()
    stages = [load_base(stage) for stage in given.stages]
    model, record = stages[-1]
    record["settings"]["stages"] = len(stages)
    model.load_state_dict(mean([stage.state_dict() for stage, _ in stages]))
    accuracy, calibration = evaluate(Learner(model, "cpu"), load_examples(round_file(given.examples, HELD_OUT)))
    with OutputFolder(given.out.absolute(), CHECKPOINT, False) as out:
        training = Training(out.path, accuracy=accuracy, calibration=calibration, **{key: record[key] for key in KEPT})
        Run(out, Plan(command="train", options=training.settings))
        save_checkpoint(model, training, out, given.examples)
        out.publish()


if __name__ == "__main__":
    main()
