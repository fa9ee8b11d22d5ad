"""What is masked in a text, and what stays."""

import base64
import json

import pytest
from hypothesis import given, settings, strategies as st

from graphmem.ledger.keys import Keys
from graphmem.runs.secrets.fields import PLACEHOLDER
from graphmem.runs.secrets.masker import Masker
from tests.runs.credentials import cases, made_up, private_key, web_token

WORD, KEY = made_up("word and digits"), made_up("github")


def hidden(value, salt="salt"):
    return Masker(Keys(salt)).hide(value)


def shown(value):
    return PLACEHOLDER.sub("@@", hidden(value))


@pytest.mark.parametrize("half", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_no_part_of_a_made_up_credential_stays(half):
    left = [kind for _, kind, text, secret in cases(half) if secret[-8:] in hidden(text) or secret[:9] in hidden(text)]
    assert left == []


@pytest.mark.parametrize(
    "setting",
    [
        "export DB_PASSWORD=@@ && make",
        "postgres://app:@@@db.example.com/shop",
        "curl -u ann:@@ https://example.com",
        "connect(user='ann', password='@@', port=1)",
        "Server=db;Password=@@;Encrypt=true",
        "https://example.com/?user=ann&password=@@&page=2",
        "Log in as ann with password @@.",
        "The password for ann is @@, I think",
        "**Password:** @@",
        "name,password,role\nann,@@,admin",
        "| name | password |\n|---|---|\n| ann | @@ |",
        '{"a":  1,\n "password":"@@"}',
        '{"selector": "#password", "text": "@@"}',
        '{"value": "@@", "name": "DB_PASSWORD"}',
        '["login", "--password", "@@"]',
        '{"cut": "short", "env": "A=1\\nPASSWORD=@@\\nB=2", "mo',
        'curl -d "{\\"password\\": \\"@@\\"}" example.com',
    ],
)
def test_the_secret_goes_and_nothing_else(setting):
    assert shown(setting.replace("@@", WORD, 1)) == setting


@pytest.mark.parametrize(
    "text",
    [
        "password = form.password",
        "password = request.POST['password']",
        "connect(user=user, password=password)",
        "connect(password=raw, token=new_token)",
        "def login(password: str, token: Token = None):",
        "    password: str",
        "password1 = self.cleaned_data.get('password1')",
        'password = input("Password: ") or getpass("Again: ")',
        'if password == "":',
        "api_key = os.environ['API_KEY']",
        "API_KEY=$API_KEY DB_PASSWORD=${DB_PASSWORD}",
        "OPENAI_API_KEY=sk-your-key-goes-here",
        "postgres://app:${PASSWORD}@db/shop and ssh://git@example.com:22/a",
        'field = extract_from_www_auth(response, "scope")',
        "    private_key: Ed25519PrivateKey",
        "    client_secret: ClientSecret",
        "Give it with the --password option, or the --token flag",
        "PWD=/home/ann/project",
        "mysql -u root -p -P3306 shop",
        "The password is incorrect. Your password must be 8 characters, and the token has expired.",
        "commit " + made_up("hex") + "0a1b2c3d",
        '{"id": "3f2a9c1e-7b4d-4e0a-9c55-1d2e3f4a5b6c", "session_id": "' + made_up("hex") + '"}',
        '{"next_page_token": "' + made_up("base64") + '", "NextToken": "' + web_token() + '"}',
        "https://example.com/items?pageToken=" + made_up("letters and digits"),
        '{"max_tokens": 4096, "total_tokens": 1234567, "token": "ETH", "eos_token": "<|end|>"}',
        '{"password": null, "has_password": "sometimes", "secret": false, "api_key": ""}',
        '{"password": {"type": "string", "description": "The password"}}',
        '{"password": ["This field is required."]}',
        '{"idempotency_key": "' + made_up("hex") + '", "tool_use_id": "toolu_' + made_up("letters and digits") + '"}',
    ],
)
def test_what_is_no_secret_stays(text):
    assert hidden(text) == text


@pytest.mark.parametrize("kind", ["RSA ", "OPENSSH ", ""])
def test_a_private_key_goes_whole(kind):
    assert shown(f"$ cat key\n{private_key(kind=kind)}\n$ ls") == "$ cat key\n@@\n$ ls"


def test_a_private_key_has_one_placeholder_however_it_is_shown():
    key = private_key()
    numbered = "\n".join(f"{number:6}\t{line}" for number, line in enumerate(key.splitlines(), 1))
    texts = [key, numbered, json.dumps({"private_key": key + "\n"}), repr(key), key.replace("\n", "\r\n")]
    assert len({found for text in texts for found in PLACEHOLDER.findall(hidden(text))}) == 1


def test_a_private_key_that_is_cut_short_goes():
    assert shown(private_key()[:300]) == "@@"


def test_a_private_key_goes_in_base64_too():
    assert shown("tls.key: " + base64.b64encode(private_key().encode()).decode()) == "tls.key: @@"


def test_a_key_of_an_unknown_vendor_goes_if_its_prefix_says_what_it_is():
    assert shown(f"use acme_sk_{made_up('letters and digits')}A1b2C3d4E5 now") == "use @@ now"


def test_in_public_logs_only_the_passwords_of_django_tests_are_masked(data):
    files = [file for folder in ("trajectories", "logs") for file in (data / folder).rglob("*.json*")]
    found = {secret for file in files for secret in Masker(Keys("salt")).learn(file.read_text(encoding="utf-8"))}
    assert found == {"secret", "mypassword", "somepassword", "some:password", "sésame"}


def test_a_web_token_goes():
    assert shown(f"got {web_token()}.") == "got @@."


def test_a_secret_is_masked_wherever_it_is_repeated():
    secret = made_up("mixed") + ' "é/'
    spellings = [
        secret,
        json.dumps(json.dumps([secret]))[:-1],
        "q="
        + secret.replace("!", "%21").replace(" ", "+").replace('"', "%22").replace("é", "%C3%A9").replace("/", "%2F"),
    ]
    *masked, field = hidden([*spellings, json.dumps({"password": secret})])
    assert [PLACEHOLDER.findall(text) for text in masked] == [[json.loads(field)["password"]]] * 3


def test_a_longer_word_is_no_repeat():
    assert hidden([f"password={WORD}", f"{WORD}7"])[1] == f"{WORD}7"


def test_an_everyday_password_is_masked_only_where_it_is_one():
    assert shown('{"user": "admin", "password": "admin"}') == '{"user": "admin", "password": "@@"}'


def test_a_number_becomes_a_string():
    assert shown(json.dumps([json.dumps({"password": 20240917})])) == json.dumps([json.dumps({"password": "@@"})])


def test_json_among_other_text_stays_json():
    lines = 'Result:\n{"a": "--password", "password": %s}\n{"b": 1}'
    assert shown(lines % 20240917) == lines % '"@@"'


def test_a_paging_token_stays_under_a_vaguer_name():
    token = made_up("letters and digits")
    texts = [json.dumps({"next_token": token}), json.dumps({"token": token})]
    assert hidden(texts) == texts


def test_the_placeholder_depends_on_the_salt():
    assert hidden(KEY, "one") != hidden(KEY, "other")


def shape(value):
    if isinstance(value, str) and value.startswith(("{", "[")):
        return shape(json.loads(value))
    if isinstance(value, dict | list):
        return [shape(item) for item in (value.values() if isinstance(value, dict) else value)]
    return None


PIECES = st.sampled_from(
    ["password", "=", ": ", '"', "'", "\\", "\n", " ", ",", "}", "://a:", "@h", "é", "\ud800", "n", KEY, WORD]
)
VALUES = st.recursive(
    st.lists(PIECES, max_size=8).map("".join) | st.integers(),
    lambda inner: (
        st.lists(inner, max_size=3).map(json.dumps)
        | st.dictionaries(st.sampled_from(["password", "a", "token"]), inner)
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(VALUES)
def test_json_keeps_its_structure_at_every_depth(value):
    text = json.dumps([value])
    assert shape(hidden(text)) == shape(text)


def test_masking_twice_changes_nothing_more():
    once = [hidden(text) for _, _, text, _ in cases(0)]
    assert [hidden(text) for text in once] == once
