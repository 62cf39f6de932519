"""Checks requests and answers against the types of a model provider's own package.

Usage: check_model.py (openai | anthropic) '{"requests": [...], "answers": [...]}'
"""

import copy
import json
import sys
from collections.abc import Iterable

from pydantic import BaseModel, TypeAdapter


def walked(value: object) -> object:
    """The value in plain lists. pydantic checks an `Iterable` only as it is walked."""
    if isinstance(value, dict):
        return {name: walked(member) for name, member in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [walked(item) for item in value]
    return value


def untyped_literals(schema: object) -> object:
    """Anthropic's package leaves `type` out beside `enum`, though the API takes both."""
    if isinstance(schema, dict):
        return {name: untyped_literals(v) for name, v in schema.items() if name != "type" or "enum" not in schema}
    return [untyped_literals(item) for item in schema] if isinstance(schema, list) else schema


def same(what: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        sys.exit(f"{what} is\n{json.dumps(ours)}\nbut the package makes it\n{json.dumps(theirs)}")


def check(request_type: type, answer_type: type[BaseModel], traffic: dict[str, list[dict]]) -> None:
    adapter = TypeAdapter(request_type)
    # Validation drops what the type does not know, so an unknown member shows as a difference.
    for request in traffic["requests"]:
        same("the request", request, walked(adapter.validate_python(request)))
    for answer in traffic["answers"]:
        answer_type.model_validate(answer, strict=True, extra="forbid")


def check_openai(traffic: dict[str, list[dict]]) -> None:
    from openai.lib._pydantic import _ensure_strict_json_schema
    from openai.types.chat import ChatCompletion
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    check(CompletionCreateParamsNonStreaming, ChatCompletion, traffic)
    for request in traffic["requests"]:
        if schema := request.get("response_format", {}).get("json_schema", {}).get("schema"):
            strict = copy.deepcopy(schema)
            same("the schema", schema, _ensure_strict_json_schema(strict, path=(), root=strict))


def check_anthropic(traffic: dict[str, list[dict]]) -> None:
    from anthropic import transform_schema
    from anthropic.types import Message
    from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

    check(MessageCreateParamsNonStreaming, Message, traffic)
    for request in traffic["requests"]:
        if schema := request.get("output_config", {}).get("format", {}).get("schema"):
            same("the schema", untyped_literals(schema), transform_schema(schema))


if __name__ == "__main__":
    api, traffic = sys.argv[1], json.loads(sys.argv[2])
    {"openai": check_openai, "anthropic": check_anthropic}[api](traffic)
    print(len(traffic["requests"]), len(traffic["answers"]))
