"""Someone's demo, quick to start and with every fault on request. Usage: toy_demo.py SEED [QUIRK...]"""

import json
import os
import random
import socket
import sys
import time

seed, *quirks = sys.argv[1:]
with open("started", "a") as started:  # noqa: PTH123
    print(seed, file=started)


def ask(state, criteria):
    body = json.dumps({"state": state, "questions": {"door": {"instructions": "Which?", "criteria": criteria}}})
    host, port = os.environ["TYPESAFE_BASE_URL"].removeprefix("http://").split(":")
    with socket.create_connection((host, int(port))) as server:
        server.sendall(f"POST /v1/systemone HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        answers = json.loads(server.makefile().read().partition("\n\n")[2]).get("answers")
    return answers["door"]["choice"] if answers else "idle"


if "strays" in quirks:
    import subprocess

    sleep = [sys.executable, "-c", "import time; time.sleep(300)"]
    strays = [subprocess.Popen(sleep, start_new_session=True), subprocess.Popen(sleep, env={})]
    with open("pids", "a") as pids:  # noqa: PTH123
        print(os.getpid(), *(stray.pid for stray in strays), file=pids)
if "offline" in quirks:
    sys.exit("401 from the hosted server")
world = random.Random(None if "unseeded" in quirks else 0 if "fixed" in quirks else int(seed))
doors, score = ["red", "green", "blue", "white", "black"], 0
for turn in range(20):
    right = world.choice(doors)
    state = {"light_behind": right, "draught": world.random()} if turn or "same-start" not in quirks else {}
    state |= {"advice": right} if "state" in quirks else {}
    labelled = {door: "good" if door == right else "fatal" for door in doors}
    chosen = ask(
        state,
        {"red": 1, "blue": 2} if "malformed" in quirks else labelled if "labels" in quirks else dict.fromkeys(doors),
    )
    score += chosen == right or "override" in quirks
score = 1000 + score if "offset" in quirks else 20 - score if "losses" in quirks else score
if "hangs" in quirks:
    print("waiting for a key")
    time.sleep(300)
if "breaks" in quirks and seed == "1" and not os.path.exists("mended"):  # noqa: PTH110
    raise ValueError("no such sprite")
print(json.dumps({name: value for name, value in os.environ.items() if "KEY" in name}), file=sys.stderr)
print(f"\x1b[32mscore: {score}\x1b[0m" + f" on seed {seed}" * ("seed-last" in quirks))
