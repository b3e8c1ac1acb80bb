"""A question as a prompt for a model that writes text, which answers with an option's label."""

from collections.abc import Sequence

from strands_decider.prompting import render_content

from playlens.protocol.messages import Question, options_of


def numbers(count: int) -> list[str]:
    """Return numbers of equal width, so that none is the start of another."""
    return [str(number).zfill(len(str(count))) for number in range(1, count + 1)]


def numbered_prompt(state: str, question: Question, labels: Sequence[str]) -> str:
    lines = [
        f"{label}. {name}" + (f": {' '.join(description.split())}" if description else "")
        for label, (name, description) in zip(labels, options_of(question).items(), strict=True)
    ]
    noun = "number" if labels[0].isdigit() else "letter"
    parts = [f"State:\n{state}", render_content(question.instructions), "Options:\n" + "\n".join(lines)]
    return "\n\n".join([*parts, f"Reply with the {noun} of the best option and nothing else."])
