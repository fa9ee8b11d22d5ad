"""The options that name a language model, for the commands that can use one."""

import json
import os
from typing import Any

import graphmem
from graphmem.cli.arguments import Arguments, Parser, by_name
from graphmem.values.errors import InputError


def offer_llm(parser: Parser) -> None:
    said = "extract with this model; any key goes in GRAPHMEM_LLM_KEY"
    parser.add_argument("--llm", nargs=2, metavar=("URL", "MODEL"), help=said)
    offer_llm_settings(parser)


def offer_llm_settings(parser: Parser) -> None:
    said = "a field of each request to the model, such as temperature=0 or response_format=null"
    parser.offer_pairs("--llm-option", about=said)
    parser.add_argument("--llm-timeout", metavar="SECONDS", type=float, help="for one request to the model")


def llm_settings(arguments: Arguments) -> dict[str, Any]:
    """What `LLMExtractor` and `LLMJudge` take by name."""
    options = {name: json_or_text(text) for name, text in by_name(arguments.llm_option, "--llm-option").items()}
    timeout = {} if arguments.llm_timeout is None else {"timeout": arguments.llm_timeout}
    if (options or timeout) and not arguments.llm:
        raise InputError("--llm-option and --llm-timeout need --llm URL MODEL")
    return {"api_key": os.environ.get("GRAPHMEM_LLM_KEY"), "options": options, **timeout}


def extractor(arguments: Arguments) -> Any:
    settings = llm_settings(arguments)
    return arguments.llm and graphmem.LLMExtractor(*arguments.llm, **settings)


def json_or_text(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text
