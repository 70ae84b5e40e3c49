import pytest

from ipyopair.commands.validation import Validator
from ipyopair.core.errors import OpairError
from ipyopair.mcp.schema import checked_schema, for_providers


def test_rules_across_arguments_are_hidden_from_providers_but_enforced(user, weather):
    either = [{"properties": {n: {"type": "string"}}, "required": [n]} for n in ("city", "zip")]
    tool = {"name": "get_forecast", "parameters": {"oneOf": either}}
    weather.routes["/manifest"] = {"name": "w", "tools": [tool]}
    user.types(f"/install {weather.url}")
    assert "oneOf" in user.uses("w__get_forecast", city="Oslo", zip="0150")
    assert user.model.last.json["tools"][0]["function"]["parameters"] == {
        "type": "object",
        "properties": {"city": {"type": "string"}, "zip": {"type": "string"}},
    }
    assert "sunny" in user.uses("w__get_forecast", city="Oslo")


def test_a_reference_at_the_top_is_followed():
    inner = {"properties": {"a": {"type": "integer"}}}
    schema = checked_schema({"$ref": "#/$defs/In", "$defs": {"In": inner}})
    assert for_providers(schema)["properties"] == inner["properties"]
    with pytest.raises(OpairError):
        Validator(schema)({"a": "x"})


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ({"type": "array"}, {"type": "array", "items": {}}),
        (
            {"prefixItems": [{"type": "null"}], "items": False},
            {"items": {"anyOf": [{"type": "null"}]}},
        ),
        ({"minimum": 0, "exclusiveMinimum": True}, {"minimum": 0}),
        ({"pattern": r"^\p{L}+$"}, {}),
        ({"type": "string", "default": None, "enum": None}, {"type": "string"}),
        ({"contentEncoding": "base64", "x-order": 1, "$id": "https://example.com/a"}, {}),
    ],
)
def test_dialects_become_one_form(given, kept):
    assert checked_schema({"properties": {"a": given}})["properties"] == {"a": kept}


def test_arguments_listed_without_a_wrapper():
    assert checked_schema({"city": {"type": "string"}})["properties"] == {
        "city": {"type": "string"}
    }


def nested(depth):
    return {"properties": {"a": nested(depth - 1)}} if depth else {}


@pytest.mark.parametrize(
    "schema",
    [
        "text",
        {"properties": []},
        {"properties": {"a": "string"}},
        {"required": [1]},
        {"properties": {"a": {"minLength": "3"}}},
        {"properties": {"a": {"$ref": "#/$defs/missing"}}},
        {"properties": {"a": {"$ref": "#/default"}}, "default": {}},
        nested(33),
    ],
)
def test_an_invalid_schema_is_refused(schema):
    with pytest.raises(OpairError):
        checked_schema(schema)
