"""CloudFormation's front door."""

from sandbox.cloudformation import change_sets  # noqa: F401 (registers its operations)
from sandbox.cloudformation.stacks import operation as operations
from sandbox.cloudformation.template import validation_error
from sandbox.errors import AwsError, Json
from sandbox.model import service_model, violations
from sandbox.world import Scope


def call(scope: Scope, operation: str, params: Json) -> Json:
    if operation not in operations:
        raise AwsError("NotImplemented", f"The sandbox does not simulate {operation}.")
    if problems := [*violations(service_model("cloudformation").operation_model(operation).input_shape, params)]:
        raise validation_error("; ".join(problems))
    return operations[operation](scope, params)
