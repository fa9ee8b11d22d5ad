"""A model behind any OpenAI-compatible endpoint, which is asked about data and must answer in a schema."""

import json
import re
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from graphmem.values.errors import GraphmemError, InputError, needs_extra


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_serialization_defaults_required=True)


Answer = TypeVar("Answer", bound=Strict)


class Endpoint:
    def __init__(self, user: str, base_url: str, model: str, api_key: str | None, timeout: float, retries: int) -> None:
        """`user` is the public class that needs it, for the message about a missing extra."""
        with needs_extra("llm", user):
            from openai import OpenAI
        if not isinstance(base_url, str) or not re.match("https?://", base_url):
            raise InputError("base_url must start with http:// or https://")
        self._model, self._retries = model, retries
        self._client = OpenAI(base_url=base_url, api_key=api_key or "none", timeout=timeout, max_retries=retries)

    def ask(self, instructions: str, data: object, name: str, answer: type[Answer]) -> Answer:
        """The data goes as JSON, in a turn of its own, so that no text in it can pass for an instruction's end."""
        from openai import APIError

        messages: list[Any] = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": json.dumps(data, ensure_ascii=False)},
        ]
        schema: Any = {"name": name, "strict": True, "schema": answer.model_json_schema(mode="serialization")}
        problem = ""
        for _ in range(self._retries + 1):
            try:
                reply = self._client.chat.completions.create(
                    model=self._model,
                    messages=messages,
                    response_format={"type": "json_schema", "json_schema": schema},
                    max_completion_tokens=2000,
                )
                content = reply.choices[0].message.content or ""
                return answer.model_validate_json(re.sub(r"^\s*```(?:json)?|```\s*$", "", content))
            except APIError as error:  # its message may repeat the key
                cause = f"HTTP {status}" if (status := getattr(error, "status_code", None)) else error.message
                raise GraphmemError(f"the endpoint for {self._model} failed: {cause}") from None
            except ValidationError as error:
                first = error.errors()[0]
                problem = f"{'.'.join(map(str, first['loc'])) or 'the answer'}: {first['msg']}"
                messages = [*messages[:2], {"role": "assistant", "content": content}]
                messages.append({"role": "user", "content": f"That breaks the schema ({problem}). Answer again."})
            except (AttributeError, IndexError, TypeError, ValueError):
                problem = "the reply is not a chat completion"
        raise GraphmemError(f"{self._model} gave no answer that fits the schema ({problem})")
