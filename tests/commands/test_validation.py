import json

import pytest

from ipyopair import Agent, CommandArgument, OpairError
from ipyopair.commands.argument import parameters_of
from ipyopair.commands.validation import Validator
from tests.support.model_server import call
from tests.support.needs import shared
from tests.support.screen import FakeScreen

KEYWORDS = (
    *("default", "enum", "items", "properties", "required", "type"),
    *("maxItems", "maxLength", "maximum", "minItems", "minLength", "minimum"),
)
# These groups rest on prefixItems, a keyword that CommandArgument does not have.
OTHER_KEYWORDS = {
    "items and subitems",
    "prefixItems with no additional items allowed",
    "items does not look in applicators, valid case",
    "prefixItems validation adjusts the starting index for items",
    "items with heterogeneous array",
}


def passes(validator, value):
    try:
        validator(value)
    except OpairError:
        return False
    return True


def official(keyword):
    groups = json.loads(shared(f"data/json-schema/{keyword}.json").read_text("utf-8"))
    return [group for group in groups if group["description"] not in OTHER_KEYWORDS]


@pytest.mark.parametrize("keyword", KEYWORDS)
def test_official_cases(keyword):
    groups = official(keyword)
    assert groups
    for group in groups:
        validator = Validator(group["schema"])
        for case in group["tests"]:
            assert passes(validator, case["data"]) == case["valid"], case["description"]


def check(arguments, **declared):
    return Validator(parameters_of([CommandArgument(name="x", **declared)]))(arguments)


TASKS = {"type": "object", "properties": {"priority": {"type": "number", "maximum": 5}}}


@pytest.mark.parametrize(
    ("declared", "value", "words"),
    [
        ({"type": "integer"}, 3.7, ["x", "integer", "3.7"]),
        ({"type": "integer"}, True, ["integer"]),
        ({"type": "number", "maximum": 1}, float("nan"), ["finite"]),
        ({"type": "string", "minLength": 2}, "a", ["x", "minLength", "2"]),
        ({"enum": ["a", "b"]}, "c", ["'a', 'b'"]),
        ({"type": "array", "items": TASKS}, [{}, {"priority": 9}], ["x[1].priority", "maximum"]),
        ({"type": "array", "maxItems": 1}, [1, 2], ["maxItems"]),
    ],
)
def test_a_wrong_value_names_the_argument_and_the_rule(declared, value, words):
    with pytest.raises(OpairError) as error:
        check({"x": value}, **declared)
    assert all(word in str(error.value) for word in words)


def test_missing_and_unknown_arguments():
    with pytest.raises(OpairError, match="x is required"):
        check({}, required=True)
    with pytest.raises(OpairError, match=r"no argument xx\. Did you mean x"):
        check({"xx": "a"})


def test_defaults_are_fresh_and_whole_numbers_are_ints():
    validator = Validator(parameters_of([CommandArgument("x", "array", default=[1])]))
    validator({})["x"].append(2)
    assert validator({}) == {"x": [1]}
    assert repr(check({"x": [3.0]}, type="array", items={"type": "integer"})) == "{'x': [3]}"


def test_nesting_is_limited():
    def nested(depth):
        return json.loads("[" * depth + "]" * depth)

    assert check({"x": nested(31)}, type="array")
    with pytest.raises(OpairError, match="32 levels"):
        check({"x": nested(500)}, type="array")


@pytest.mark.parametrize(
    "declared",
    [
        {"type": "text"},
        {"type": "integer", "default": "many"},
        {"type": "integer", "minLength": 1},
        {"type": "integer", "minimum": 2, "maximum": 1},
        {"type": "array", "items": {"type": "strnig"}},
        {"type": "object", "properties": {"a": "string"}},
        {"enum": ["a"], "default": "b"},
        {"type": "number", "maximum": float("inf")},
        {"enum": [object()]},
    ],
)
def test_a_bad_declaration_fails_when_it_is_made(declared):
    with pytest.raises(OpairError, match="CommandArgument 'x' is not valid"):
        CommandArgument(name="x", **declared)


def test_a_remote_reference_is_never_fetched(server):
    fetched = []
    server.routes["/s.json"] = lambda request: fetched.append(True) or {}
    with pytest.raises(OpairError, match="never fetched"):
        Validator({"properties": {"x": {"$ref": f"{server.url}/s.json"}}})
    assert not fetched


@pytest.mark.parametrize("name", ["{1/0}", '"+str(1/0)+"', "a'b\\", "x\ny", "{data}", "é"])
def test_text_in_a_schema_stays_text(name):
    inner = {"type": "string", "enum": [name], "description": name}
    validator = Validator({"properties": {name: inner}, "required": [name]})
    assert validator({name: name}) == {name: name}
    assert not passes(validator, {name: 1}) and not passes(validator, {})


def test_official_cases_through_a_models_call(pair, server):
    """Each schema is that of an array's items, where `CommandArgument` takes any."""
    groups = [group for keyword in KEYWORDS for group in official(keyword)]

    class Cases(Agent):
        def initialize(self):
            for number, group in enumerate(groups):
                schema = {key: rule for key, rule in group["schema"].items() if key != "$schema"}
                argument = CommandArgument("x", "array", items=schema)
                self.register_command(f"g{number}", lambda args: "ran", arguments=[argument])

    pair.agents.register(Cases)
    cases = [(number, case) for number, group in enumerate(groups) for case in group["tests"]]
    server.script([call(f"g{number}", x=[case["data"]]) for number, case in cases], "Done.")
    pair.send("Try them.", FakeScreen())
    assert [result == "ran" for result in server.last.tool_results] == [
        case["valid"] for _, case in cases
    ]


def test_an_array_always_says_what_it_holds():
    assert CommandArgument("x", "array").schema == {"type": "array", "items": {}}
