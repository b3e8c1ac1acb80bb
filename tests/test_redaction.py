import pytest

from playlens.redaction import is_secret_variable, redact, without_home


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("HF_AUTH=made-up python a.py", "HF_AUTH=*** python a.py"),
        ("--api-key abcdef --seed 3", "--api-key *** --seed 3"),
        ("--openai-key=a1b2c3", "--openai-key=***"),
        ("-H 'Authorization: Bearer made-up'", "-H 'Authorization: Bearer ***'"),
        ("Uid=me;Pwd=hunter;", "Uid=me;Pwd=***;"),
        ("password: 12345678", "password: ***"),
        ("BOT_TOKEN=123456:Ab3x", "BOT_TOKEN=***"),
        ("webhook_url=https://hooks.invalid/a1", "webhook_url=***"),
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
        '{"pass_rate": 1.0}',
        '{"pass_rate": 0.8333333333333334, "access_rate": 0.8333333333333334}',
        '[{"keys": 12345678}, {"token_score": -1.5e-07}]',
        "(pass: 100.0%) pass=1200/1500 keys: 12.5s",
        "pass: 12.50\x1b[0m",
        "PASS: score=15",
        "LEVEL_KEY=level-2 --fire-key left_ctrl",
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


@pytest.mark.parametrize(
    ("variable", "is_secret"),
    [
        ("OPENAI_API_KEYS=one,other", True),
        ("OPENAIKEY=word", True),
        ("GROQKEY=a1b2c3d4", True),
        ("APP_KEY=sk-made-up", True),
        ("APP_KEY=dev-secret", True),
        ("ENCRYPTION_KEY=forest", True),
        ("GITHUB_TOKENS=a1b2c3d4e5f6a7b8c9", True),
        ("DB_PWD=hunter", True),
        ("DB_PASS=hunter", True),
        ("SLACK_WEBHOOK_URL=https://hooks.invalid/a1", True),
        ("OLDPWD=/no/longer/there", False),
        ("JUMP_KEY=space", False),
        ("LEVEL_KEY=dark-forest-2", False),
        ("MOVE_KEYS=w,a,s,d", False),
        ("HOTKEY=ctrl+a", False),
        ("PLAYER_TOKEN=yellow", False),
        ("MAX_TOKENS=100000000", False),
    ],
)
def test_a_games_setting_is_told_from_a_secret_by_its_name_and_value(variable, is_secret):
    assert is_secret_variable(*variable.split("=")) == is_secret


def test_the_home_folder_goes_wherever_it_stands_whole(monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, "/home/ann")
    text = "in /home/ann. /home/ann/a file:///home/ann/b /home/anna /mnt/home/ann/c"
    assert without_home(text) == "in ~. ~/a file://~/b /home/anna /mnt/home/ann/c"
