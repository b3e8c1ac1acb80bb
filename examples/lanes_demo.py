"""A stand-alone demo of the usual kind: a car dodges roadworks, and a model is said to drive it.

It uses nothing of playlens. Usage: python lanes_demo.py URL CONDITION, which adds 30 rows to scores.csv.
"""

import json
import random
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

LANES, STEPS = ("left", "middle", "right"), 25


def ask(url: str, body: dict) -> str:
    request = urllib.request.Request(
        f"{url}/v1/systemone", json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    with urllib.request.urlopen(request, timeout=120) as response:
        return json.load(response)["answers"]["lane"]["choice"]


def drive(url: str, seed: int) -> int:
    road = random.Random(seed)
    for step in range(STEPS):
        free = road.choice(LANES)
        # The demo helps twice: with advice in the state, and with a label on each option.
        state = {"roadworks": [lane for lane in LANES if lane != free], "advice": f"take the {free} lane"}
        labels = {lane: "good: it is free" if lane == free else "fatal: a crash" for lane in LANES}
        question = {"type": "choice", "instructions": "Which lane?", "criteria": labels}
        if ask(url, {"state": state, "questions": {"lane": question}}) != free:
            return step
    return STEPS


def wait_for(url: str) -> None:
    for _ in range(300):
        try:
            urllib.request.urlopen(f"{url}/health", timeout=120).close()
            return
        except urllib.error.URLError:
            time.sleep(0.1)


if __name__ == "__main__":
    server, condition = sys.argv[1:]
    wait_for(server)
    rows = [f"{condition},{seed},{drive(server, seed)}\n" for seed in range(30)]
    with Path("scores.csv").open("a") as file:
        file.writelines(["condition,seed,score\n"] * (file.tell() == 0) + rows)
