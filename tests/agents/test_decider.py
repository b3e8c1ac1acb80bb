import shutil
from pathlib import Path

import pytest
import torch
from strands_decider.infer import load_engine

import playlens
from playlens.agents.bundled import POCKET
from playlens.agents.kinds import STRANDS
from playlens.agents.local import checkpoints, graphs, lean, lean_layers
from playlens.protocol.messages import action_request, probabilities_of
from tests.support import GAMES, THREE_KINDS, decisions_of, lines_of, one_replay

needs_gpu = pytest.mark.skipif(
    not (torch.cuda.is_available() or torch.backends.mps.is_available()), reason="needs a CUDA or MPS device"
)
LONG = THREE_KINDS.model_copy(update={"state": "It rains and rains. " * 7})
OVERLONG = action_request("far too long " * 2000, "Pick.", {"a": "", "b": "Second."})
WORDY = action_request("short", "Think. " * 100, {"a": "", "b": "Second."})


def from_play():
    decisions = [d for game in GAMES[:2] for d in decisions_of(game, "parrot", assist="on", frames=300)[::15]]
    return [playlens.Request.model_validate(d["request"]) for d in decisions]


def official(folder, monkeypatch):
    monkeypatch.chdir(folder)
    return load_engine(str(folder), device="cpu")


def assert_agree(replies, responses, tolerance=1e-3):
    for reply, response in zip(replies, responses, strict=True):
        for name, answer in response.answers.items():
            assert probabilities_of(reply.response.answers[name]) == pytest.approx(
                probabilities_of(answer), abs=tolerance
            )


def test_pocket_agrees_with_the_official_engine(pocket, monkeypatch):
    requests = [*from_play(), THREE_KINDS, LONG]
    assert_agree(pocket.answer(requests), map(official(POCKET, monkeypatch).evaluate, requests))


@pytest.mark.parametrize("packed_from", [0, 10**9])
def test_qwen_with_lora_agrees_with_the_official_engine(tiny_qwen, monkeypatch, caplog, packed_from):
    monkeypatch.setattr(lean_layers, "PACKED_FROM_WEIGHTS", packed_from)
    requests = [THREE_KINDS, LONG, OVERLONG, WORDY]
    replies = playlens.load_agent(f"decider:{tiny_qwen}", device="cpu").answer(requests)
    assert_agree(replies, map(official(tiny_qwen, monkeypatch).evaluate, requests))
    assert [reply.truncated for reply in replies][2:] == [True, True]
    assert "fast path" not in caplog.text


def test_questions_share_the_states_pass(pocket, monkeypatch):
    shared = []
    after = lean.LeanTorso.after
    monkeypatch.setattr(lean.LeanTorso, "after", lambda *arguments: shared.append(1) or after(*arguments))
    pocket.answer([LONG.model_copy(update={"state": "It rains. " * 60})])
    assert shared == [1]


@pytest.mark.parametrize("sabotage", [lambda x, eps: x, lambda x, eps: 1 / 0])
def test_a_wrong_or_failing_fast_path_falls_back_with_one_warning(pocket, monkeypatch, caplog, sabotage):
    expected = [reply.response for reply in pocket.answer([THREE_KINDS])]
    monkeypatch.setattr(lean_layers, "normalised", sabotage)
    assert_agree(playlens.load_agent("pocket", device="cpu").answer([THREE_KINDS]), expected)
    assert caplog.text.count("fast path failed") == 1


def test_out_of_memory_leads_to_smaller_batches(monkeypatch):
    agent, requests = playlens.load_agent("pocket", device="cpu"), from_play()
    expected = [reply.response for reply in agent.answer(requests)]
    call = lean.LeanTorso.__call__

    def cramped(self, ids, positions):
        if len(ids) > 2:
            raise torch.OutOfMemoryError
        return call(self, ids, positions)

    monkeypatch.setattr(lean.LeanTorso, "__call__", cramped)
    assert_agree(agent.answer(requests), expected)


def test_padding_to_a_bucket_changes_nothing_and_few_shapes_are_needed(tiny_qwen):
    torso = lean.LeanTorso(
        checkpoints.load_decider(tiny_qwen).torso.float().merge_and_unload().requires_grad_(False), 256
    )
    shapes = []
    bucketed = graphs.Bucketed(torso, lambda read, ids, positions: shapes.append(ids.shape) or read, 256)
    for rows, length in [(1, 20), (1, 31), (3, 33), (4, 64)]:
        ids, positions = torch.randint(200, (rows, length)), torch.randint(length, (rows, 3))
        torch.testing.assert_close(bucketed(ids, positions), torso(ids, positions), atol=1e-4, rtol=1e-4)
    assert shapes == [(1, 32), (4, 64)]


def test_a_cut_request_is_marked_and_warned_about_once(cli, tiny_qwen):
    result = cli("record trex --assist rules --frames 20 --seeds 0-1 --out r --json --agent", f"decider:{tiny_qwen}")
    assert all(d["truncated"] for d in lines_of(result.json[0]["path"])[1:-1])
    assert result.err.count("did not fit") == 1


def test_reduced_precision_is_opt_in_and_recorded(tiny_qwen):
    for dtype, recorded in ((None, "float32"), ("bf16", "bfloat16")):
        replay = one_replay(agent=f"decider:{tiny_qwen}", frames=4, device="cpu", dtype=dtype)
        assert lines_of(replay)[0]["agent"]["dtype"] == recorded


def test_weights_that_cannot_be_fetched_get_one_line_that_names_pocket(refused, monkeypatch):
    def offline(name, **options):
        raise ConnectionError(name)

    monkeypatch.setattr(checkpoints.huggingface_hub, "snapshot_download", offline)
    line = refused("record trex --agent strands --out r", code=1)
    assert STRANDS in line and "pocket" in line
    assert not Path("r").exists()


def test_a_damaged_checkpoint_gets_one_line(refused):
    shutil.copytree(POCKET, "broken")
    Path("broken/torso/model.safetensors").write_bytes(b"cut")
    assert "cannot load" in refused("record trex --agent decider:broken --out r", code=1)


@needs_gpu
@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-3), ("bfloat16", 0.05)])
def test_the_gpu_agrees_with_the_cpu_on_the_fast_path(tiny_qwen, caplog, dtype, tolerance):
    requests = [*from_play()[:3], THREE_KINDS, LONG]
    for spec in ("pocket", f"decider:{tiny_qwen}"):
        expected = [reply.response for reply in playlens.load_agent(spec, device="cpu").answer(requests)]
        agent = playlens.load_agent(spec, dtype=dtype)
        assert agent.info.device != "cpu"
        assert_agree([agent.answer([request])[0] for request in requests], expected, tolerance)
        assert_agree(agent.answer(requests), expected, tolerance)
    assert "fast path" not in caplog.text


@needs_gpu
@pytest.mark.gpu
def test_lora_trains_on_the_gpu(tiny_lm):
    trained = playlens.train("trex", base=str(tiny_lm), out="t", steps=4, batch=4)
    assert one_replay(agent=f"decider:{trained.path}", frames=20).decisions == 5
