import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import playlens
from playlens.agents.numbering import numbered_prompt, numbers
from playlens.protocol.messages import ACTION, action_request
from tests.support import SMOLLM, one_replay


def scored_one_by_one(source, request):
    """Each number's probability by the plainest route: one whole forward pass per option."""
    tokenizer, model = (
        AutoTokenizer.from_pretrained(source),
        AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32),
    )
    question = request.questions[ACTION]
    labels = numbers(len(question.criteria))
    prompt = numbered_prompt(request.state, question, labels)
    if tokenizer.chat_template:
        prompt = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], tokenize=False, add_generation_prompt=True
        )
    else:
        prompt += "\nAnswer: "
    start, totals = len(tokenizer.encode(prompt)), []
    for label in labels:
        ids = torch.tensor(tokenizer.encode(prompt + label))
        with torch.no_grad():
            totals.append(model(ids[None]).logits[0, start - 1 : -1].log_softmax(-1).gather(1, ids[start:, None]).sum())
    return torch.stack(totals).softmax(0).tolist()


@pytest.mark.parametrize("count", [3, 12])
@pytest.mark.parametrize("real", [False, pytest.param(True, marks=pytest.mark.extended)])
def test_probabilities_are_the_models_scores_for_the_numbers(tiny_lm, real, count):
    source = SMOLLM if real else str(tiny_lm)
    request = action_request("The sky is blue.", "What colour is the sky?", {f"colour{n}": "" for n in range(count)})
    (reply,) = playlens.load_agent(f"lm:{source}", device="cpu").answer([request])
    assert list(reply.response.answers[ACTION].probabilities.values()) == pytest.approx(
        scored_one_by_one(source, request), abs=1e-4
    )


def test_a_long_state_is_cut_and_marked(tiny_lm):
    (reply,) = playlens.load_agent(f"lm:{tiny_lm}").answer(
        [action_request("word " * 2000, "Pick.", {"a": "", "b": ""})]
    )
    assert reply.truncated and reply.response.usage.input_tokens <= 2048


@pytest.mark.extended
def test_a_real_language_model_plays():
    replay = one_replay(agent=f"lm:{SMOLLM}", frames=20)
    assert playlens.verify(replay, agent=f"lm:{SMOLLM}")[0].ok
