import pytest

from graphmem.runs.tools.calls import call_of


@pytest.mark.parametrize(
    ("line", "verb", "arguments"),
    [
        ("curl -sd a=1 URL", "create", {"a": "1"}),
        ("""curl -d'{"a": 1}' URL""", "create", {"a": 1}),
        ("curl --form a=1 URL", "create", {"a": "1"}),
        ("curl -sXPUT --data=a=1 URL", "update", {"a": "1"}),
        ("curl --request delete URL", "delete", {}),
        ("curl -sG -d a=1 URL", "get", {"a": "1"}),
        ("curl -fsSLo delete URL", "get", {}),
        ("wget -qO- --post-data=a=1 URL", "create", {"a": "1"}),
        ("curl -sT report.pdf URL", "update", {}),
        ("wget -nd URL", "get", {}),
        ("wget --method=DELETE URL", "delete", {}),
        ("http URL a=1", "create", {"a": "1"}),
        ("http PUT URL a=1", "update", {"a": "1"}),
        ("http URL a==1", "get", {}),
        ("gh api /orders -f a=1", "create", {"a": "1"}),
        ("gh api -X GET /orders -f a=1", "get", {"a": "1"}),
    ],
)
def test_a_request_has_the_method_that_its_client_would_use(line, verb, arguments):
    call = call_of("bash", line.replace("URL", "https://shop.test/orders"))
    assert (call.name, call.arguments) == (f"{verb}_orders", arguments)
