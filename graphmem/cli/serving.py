"""The commands that put a store behind MCP or HTTP."""

import logging
from contextlib import closing
from typing import TYPE_CHECKING, Any

from graphmem.cli.arguments import Arguments, Commands, picked
from graphmem.cli.models import extractor, offer_llm
from graphmem.cli.output import note
from graphmem.values.errors import needs_extra

if TYPE_CHECKING:
    from graphmem.serve.service import Service

_OPTIONS = ("allow_erase", "keep_secrets", "timeout", "background")


def register(commands: Commands) -> None:
    for parser in (commands.add(mcp, store=False), commands.add(serve, store=False)):
        parser.offer("store")
        parser.add_argument("--allow-erase", action="store_true", help="let clients destroy what is stored")
        parser.offer("--keep-secrets", "--timeout")
        offer_llm(parser)
        parser.add_argument("--background", action="store_true", help="answer `observe` at once, and extract after it")
        parser.add_argument("-v", "--verbose", action="store_true", help="log each operation on standard error")
    commands.named["mcp"].offer("-n --namespace", default="default")
    about = "offer only these tools; core stands for brief, recall, answer, observe, add and forget"
    commands.named["mcp"].add_argument("--tools", metavar="NAME,...", type=lambda text: text.split(","), help=about)
    option = commands.named["serve"].add_argument
    option("--host", default="127.0.0.1", help="any but a loopback address needs a token; default: 127.0.0.1")
    option("--port", type=int, default=8470, help="0 takes a free one; default: 8470")
    option("--tokens", metavar="FILE", help='JSON such as {"TOKEN": ["a namespace"]}; or set GRAPHMEM_TOKEN')
    option("--allow-host", metavar="NAME", action="append", default=[], help="another name that clients call it by")
    option("--allow-reset", action="store_true", help="let a test harness destroy a namespace")
    option("--max-body", type=int, default=2**20, metavar="BYTES", help="the largest request; default: 1 MiB")


def mcp(arguments: Arguments) -> None:
    """Offer a namespace to a model as MCP tools, over standard input and output."""
    _start_logging(arguments)
    with needs_extra("mcp", "this"):
        from graphmem.serve import mcp as face

    with closing(_service(arguments, tools=arguments.tools)) as service:
        service.check(arguments.namespace)
        face.serve(service, arguments.namespace)


def serve(arguments: Arguments) -> None:
    """Offer every namespace over HTTP."""
    _start_logging(arguments)
    with needs_extra("http", "this"):
        from graphmem.serve import http as face
        from graphmem.serve.access import Access, read_tokens

    access = Access(arguments.host, read_tokens(arguments.tokens), arguments.allow_host)
    with closing(_service(arguments, size=face.SIZE, tools="all")) as service:
        service.check()
        app = face.application(service, access, body=arguments.max_body, allow_reset=arguments.allow_reset)
        face.serve(app, arguments.host, arguments.port, lambda url: note(f"serving on {url}; see {url}/openapi.json"))


def _service(arguments: Arguments, **more: Any) -> "Service":
    from graphmem.serve.service import Service

    return Service(arguments.store, extractor=extractor(arguments), **picked(arguments, *_OPTIONS) | more)


def _start_logging(arguments: Arguments) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("graphmem").setLevel(logging.INFO if arguments.verbose else logging.WARNING)
