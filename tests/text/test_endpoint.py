import json

import pytest

from graphmem import GraphmemError, GraphmemWarning, LLMExtractor, LLMJudge, Memory
from tests.text.replies import answer, fact

LEEDS = answer(fact("in Leeds", "Leeds", subject="I"))
ENVIRONMENT = {
    "OPENAI_API_KEY": "private-key",
    "OPENAI_ADMIN_KEY": "private-admin",
    "OPENAI_ORG_ID": "private-org",
    "OPENAI_PROJECT_ID": "private-project",
    "OPENAI_CUSTOM_HEADERS": "X-Team: private-team\nAuthorization: Bearer private-other\nUser-Agent: private-agent",
}


def completion(finish_reason="stop", **message):
    return 200, {"choices": [{"finish_reason": finish_reason, "message": message}]}


def error(message, status=400):
    return status, {"error": {"message": message}}


def observe(endpoint, *replies, texts=("I am in Leeds",), **settings):
    endpoint.replies += replies
    with Memory(extractor=LLMExtractor(endpoint.url, "small", **settings), embedder=False) as mem:
        return [mem.observe(text) for text in texts][-1]


def formats(endpoint):
    return [request.get("response_format", {}).get("type") for _, _, request in endpoint.requests]


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (completion(content=None, refusal="I cannot help with that."), "small refused: I cannot help with that."),
        (completion(content=[{"type": "refusal", "refusal": "No."}]), "small refused: No."),
        (completion("content_filter", content=LEEDS), "content filter"),
        (completion("length", content=LEEDS), "cut off at its token limit"),
        (completion("error", content=LEEDS), "broke off"),
        (error("Unsupported value: 'temperature'"), "HTTP 400: Unsupported value: 'temperature'"),
        ((404, {"error": "model 'small' not found"}), "HTTP 404: model 'small' not found"),
        ((400, {"object": "error", "message": "No system role"}), "HTTP 400: No system role"),
        ((422, {"detail": [{"msg": "Extra inputs"}]}), "Extra inputs"),
        ((400, "<h1>Bad\n\x1brequest</h1>"), "HTTP 400: <h1>Bad request</h1>"),
        (error("The key sk-secret has expired", 401), "The key [key] has expired"),
        (error("Out of credit", 200), "no chat completion: Out of credit"),
        ((307, "", {"Location": "/elsewhere"}), "redirects to /elsewhere"),
    ],
)
def test_a_failure_is_explained_and_not_tried_again(endpoint, reply, problem):
    with pytest.warns(GraphmemWarning):
        said = observe(endpoint, reply, api_key="sk-secret")
    assert problem in said.problem
    assert not said.claims
    assert len(endpoint.requests) == 1


def test_content_in_parts_is_read_without_its_reasoning(endpoint):
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": answer()}]}, {"type": "text", "text": LEEDS}]
    assert observe(endpoint, completion(content=parts)).claims[0].object == "Leeds"


@pytest.mark.parametrize(
    "too_long", [completion("length", content="{"), error("the request exceeds the available context size")]
)
def test_a_text_for_which_the_model_has_no_room_is_read_in_halves(endpoint, too_long):
    text = "Nothing here. " * 70 + "I am in Leeds."
    assert observe(endpoint, too_long, answer(), answer(), LEEDS, texts=[text]).claims[0].object == "Leeds"
    assert "".join(json.loads(sent["messages"][1]["content"])["text"] for _, _, sent in endpoint.requests[1:]) == text


def test_an_endpoint_without_json_schema_is_asked_another_way_from_then_on(endpoint):
    refused = error("This response_format type is unavailable now")
    assert observe(endpoint, refused, LEEDS, LEEDS, texts=["I am in Leeds"] * 2).claims[0].object == "Leeds"
    assert formats(endpoint) == ["json_schema", "json_object", "json_object"]


def test_an_endpoint_with_no_format_at_all_has_the_schema_in_its_prompt(endpoint):
    assert observe(endpoint, *[error("Unknown parameter: response_format", 422)] * 2, LEEDS).claims
    assert formats(endpoint) == ["json_schema", "json_object", None]
    assert '"happened", "planned"' in endpoint.requests[-1][2]["messages"][0]["content"]


def test_options_go_into_the_request(endpoint, cli, store):
    endpoint.replies += [LEEDS]
    options = [f"--llm-option={each}" for each in ("response_format=null", "temperature=0", "reasoning_effort=low")]
    cli("observe", store, "I am in Leeds", "--llm", endpoint.url, "small", *options, "--llm-timeout", "5")
    ((_, _, request),) = endpoint.requests
    assert request | {"messages": 0} == {"model": "small", "messages": 0, "temperature": 0, "reasoning_effort": "low"}


@pytest.mark.parametrize(("key", "sent"), [("mine\n", "Bearer mine"), (None, None)])
def test_nothing_of_the_environment_goes_to_another_url(endpoint, monkeypatch, key, sent):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    assert observe(endpoint, LEEDS, api_key=key).claims
    ((_, headers, _),) = endpoint.requests
    assert "private" not in str(headers)
    assert headers["Authorization"] == sent


def test_the_url_that_the_environment_names_gets_its_organisation(endpoint, monkeypatch):
    for name, value in {**ENVIRONMENT, "OPENAI_BASE_URL": endpoint.url}.items():
        monkeypatch.setenv(name, value)
    observe(endpoint, LEEDS, api_key="mine")
    assert endpoint.requests[0][1]["OpenAI-Organization"] == "private-org"
    assert endpoint.requests[0][1]["Authorization"] == "Bearer mine"


def test_a_local_endpoint_is_not_reached_through_a_proxy(endpoint, monkeypatch):
    monkeypatch.setenv("http_proxy", endpoint.url.removesuffix("/v1"))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    observe(endpoint, LEEDS)
    assert endpoint.requests[0][0] == "/v1/chat/completions"  # a proxy is sent the whole URL


@pytest.fixture
def failed(mem):
    with mem.record("Fetch the page", id="run") as run:
        run.step("fetch", "page one", "x " * 20_000)
        run.finish("failure")
    return mem.trajectory("run")


BLAME = json.dumps({"culprits": [{"step": 1, "reason": "Wrong.", "citations": [{"step": 1, "quote": "page one"}]}]})


def test_the_judge_takes_a_function(failed):
    judge = LLMJudge(lambda prompt: f"<think>Hm.</think> I would say {BLAME}", "mine")
    assert failed.suspects(judge=judge)[0].reasons[0].startswith("mine says: Wrong.")


def test_a_judge_with_no_room_is_sent_less(endpoint, failed):
    endpoint.replies += [error("This model's maximum context length is 8192 tokens"), BLAME]
    assert failed.suspects(judge=LLMJudge(endpoint.url, "big"))[0].number == 1
    first, second = (len(request["messages"][1]["content"]) for _, _, request in endpoint.requests)
    assert second < 0.6 * first


def test_a_judge_that_refuses_is_an_error(endpoint, failed):
    endpoint.replies += [completion(refusal="No.")]
    with pytest.raises(GraphmemError, match="big refused: No"):
        failed.suspects(judge=LLMJudge(endpoint.url, "big"))
