import inspect

import pytest
import typer

import playlens
from playlens.cli.app import app
from playlens.episodes.setup import Setup
from playlens.options import options_in
from tests.support import lines_of, one_replay

#: Lists of these are taken under another name, and an audit plays its own controls.
ELSEWHERE = {"record": set(), "compare": {"assist"}, "play": {"assist"}, "audit": {"control"}}


@pytest.mark.parametrize("name", ELSEWHERE)
def test_every_option_of_a_setup_is_a_keyword_and_a_flag_with_one_default(name):
    keywords = inspect.signature(getattr(playlens, name)).parameters
    flags = {parameter.name: parameter.default for parameter in typer.main.get_command(app).commands[name].params}
    assert options_in(Setup).keys() - keywords.keys() == ELSEWHERE[name]
    for keyword in options_in(Setup).keys() - ELSEWHERE[name] - {"view"}:
        default = keywords[keyword].default
        # A flag that can be repeated is None until it is given.
        assert flags[keyword] == (None if default == () else default)


def test_every_option_of_a_setup_is_in_the_header():
    header = lines_of(one_replay(frames=4, assist="fallback", goal="Live.", option="jump=Leap."))[0]
    assert header.keys() >= {field for field, _ in options_in(Setup).values()}


def test_a_mistyped_keyword_is_refused_as_python_would():
    with pytest.raises(TypeError, match=r"record\(\) got an unexpected keyword argument 'asist'"):
        one_replay(asist="on")
