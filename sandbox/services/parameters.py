"""An account's own SSM parameters, of type String in the standard tier."""

import re
from dataclasses import dataclass, field

from sandbox.core.errors import AwsError, Json
from sandbox.core.world import Scope, World

LONGEST_VALUE = 4096
KEPT_VERSIONS = 100


@dataclass
class Parameters:
    # The versions of each, oldest first.
    history: dict[str, list[Json]] = field(default_factory=dict)


def put(scope: Scope, params: Json) -> Json:
    name, value, history = params["Name"], params["Value"], scope.state(Parameters).history
    if name.lstrip("/").lower().startswith(("aws", "ssm")):
        raise AwsError("AccessDeniedException", f"No access to reserved parameter name: {name}.")
    if not re.fullmatch(r"[\w.-]+|(/[\w.-]+){1,15}", name, re.ASCII):
        raise AwsError("ValidationException", "Parameter name must be a fully qualified name.")
    if not 0 < len(value.encode()) <= LONGEST_VALUE or re.search(r"\{\{.*\}\}", value):
        raise AwsError("ValidationException", "Parameter value is empty, too long, or nests another parameter.")
    if name in history and not params.get("Overwrite"):
        raise AwsError(
            "ParameterAlreadyExists", "The parameter already exists. To overwrite it, set overwrite to true."
        )
    if name not in history and params.get("Type") != "String":
        raise AwsError("ValidationException", "A parameter type is required when you create a parameter.")
    earlier = history.get(name, [])
    version = earlier[-1]["Version"] + 1 if earlier else 1
    arn = scope.arn(f"parameter/{name.lstrip('/')}", "ssm")
    added = {"Name": name, "Type": "String", "Value": value, "Version": version, "ARN": arn, "DataType": "text"}
    history[name] = [*earlier, added][-KEPT_VERSIONS:]
    return {"Version": version, "Tier": "Standard"}


def find(scope: Scope, selector: str) -> Json | None:
    """`selector` is a name, or NAME:VERSION."""
    name, _, version = selector.partition(":")
    versions = scope.state(Parameters).history.get(name, [])
    chosen = [each for each in versions if version in ("", str(each["Version"]))]
    if versions and not chosen:
        raise AwsError("ParameterVersionNotFound", f"Systems Manager could not find version {version} of {name}.")
    return chosen[-1] if chosen else None


def delete(scope: Scope, params: Json) -> Json:
    if scope.state(Parameters).history.pop(params["Name"], None) is None:
        raise AwsError("ParameterNotFound", f"Parameter {params['Name']} not found.")
    return {}


def inventory(world: World) -> dict[str, list[str]]:
    return {"parameters": [name for scope in world.scopes() for name in scope.state(Parameters).history]}
