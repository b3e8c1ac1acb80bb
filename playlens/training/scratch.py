"""A pocket-sized decider from nothing: a small Llama torso under the official pointer head."""

from collections.abc import Sequence

from strands_decider.modeling import StrandsDeciderConfig, StrandsDeciderModel
from strands_decider.prompting import render_question, render_state
from transformers import LlamaConfig, LlamaModel

from playlens.training.embedding import SharedEmbedding
from playlens.training.examples import Example
from playlens.training.vocabulary import learn_vocabulary

WIDTH, LAYERS, HEADS, MLP_WIDTH, POINTER_WIDTH = 96, 4, 4, 256, 64
WINDOW = 4096


def new_decider(examples: Sequence[Example]) -> StrandsDeciderModel:
    vocabulary = learn_vocabulary(text for example in examples for text in _texts(example))
    tokenizer = vocabulary.tokenizer
    torso = LlamaModel(
        LlamaConfig(
            vocab_size=len(tokenizer),
            hidden_size=WIDTH,
            intermediate_size=MLP_WIDTH,
            num_hidden_layers=LAYERS,
            num_attention_heads=HEADS,
            max_position_embeddings=WINDOW,
            # Prompts are tens of tokens long, so the rotations are spent on short distances.
            rope_parameters={"rope_type": "default", "rope_theta": 500.0},
            initializer_range=0.05,
            bos_token_id=None,
            eos_token_id=None,
        )
    )
    torso.set_input_embeddings(SharedEmbedding(vocabulary, WIDTH))
    config = StrandsDeciderConfig(
        head_type="pointer",
        pointer_dim=POINTER_WIDTH,
        use_lora=False,
        torch_dtype="float32",
        max_length=WINDOW,
    )
    return StrandsDeciderModel(config, torso, tokenizer)


def _texts(example: Example) -> list[str]:
    return [render_state(example.state), render_question(example.question).text]
