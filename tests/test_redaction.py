import pytest

from playlens.redaction import is_secret_variable, redact, without_home


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("HF_AUTH=made-up python a.py", "HF_AUTH=*** python a.py"),
        ("--api-key abcdef --seed 3", "--api-key *** --seed 3"),
        ("--openai-key=a1b2c3", "--openai-key=***"),
        ("-H 'Authorization: Bearer made-up'", "-H 'Authorization: Bearer ***'"),
        ("-k sk-made-up", "-k ***"),
        ("https://me:word@host/a?level=2&access_token=abcd#b", "https://***@host/a?level=2&access_token=***#b"),
        ('{"apiKey": "abcdef", "score": 5}', '{"apiKey": "***", "score": 5}'),
    ],
)
def test_what_looks_like_a_secret_is_starred(text, kept):
    assert redact(text) == kept


@pytest.mark.parametrize(
    "text",
    [
        "--jump-key space --token yellow --max-tokens 100000000",
        "http://host#key_env=MY_KEY",
        "key: left, passed: 1234567890, secret: 3",
        "API_KEY={url} --key-file a1.txt --use-token --seed",
    ],
)
def test_a_games_own_keys_and_tokens_are_left(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("name", "is_secret"),
    [
        *((name, True) for name in ("OPENAI_API_KEY_2", "AWS_SECRET_ACCESS_KEY", "npm_config_authToken", "DB_PASS")),
        *((name, False) for name in ("PWD", "PATH", "XAUTHORITY", "KEYBOARD", "HF_TOKEN_PATH", "GIT_AUTHOR_NAME")),
    ],
)
def test_a_variable_is_told_by_the_words_of_its_name(name, is_secret):
    assert is_secret_variable(name, "some-value") == is_secret


def test_the_home_folder_goes_wherever_it_stands_whole(monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, "/home/ann")
    text = "in /home/ann. /home/ann/a file:///home/ann/b /home/anna /mnt/home/ann/c"
    assert without_home(text) == "in ~. ~/a file://~/b /home/anna /mnt/home/ann/c"
