"""SSM's calls, and the public parameters that name the EKS AMI releases."""

import hashlib
import re

from sandbox.core.errors import AwsError, Json
from sandbox.core.service import Service
from sandbox.core.world import Scope
from sandbox.services import parameters
from sandbox.services.eks import releases, versions

_AMAZON_LINUX = (
    r"/aws/service/eks/optimized-ami/(?P<minor>1\.\d+)/(?P<variant>{})"
    r"/(?P<image>[^/]+)/(?P<leaf>release_version|image_id)"
)
PATHS = {
    "AL2023": re.compile(
        _AMAZON_LINUX.format("amazon-linux-2023/(?:x86_64/(?:standard|nvidia|neuron)|arm64/(?:standard|nvidia))")
    ),
    "AL2": re.compile(_AMAZON_LINUX.format("amazon-linux-2(?:-gpu|-arm64)?")),
    "BOTTLEROCKET": re.compile(
        r"/aws/service/bottlerocket/aws-k8s-(?P<minor>1\.\d+)(?:-nvidia)?(?:-fips)?/(?:x86_64|arm64)"
        r"/(?P<image>[^/]+)/(?P<leaf>image_version|image_id)"
    ),
}


def call(scope: Scope, operation: str, params: Json) -> Json:
    if operation == "GetParameter":
        if parameter := _parameter(scope, params.get("Name", "")):
            return {"Parameter": parameter}
        raise AwsError("ParameterNotFound", f"Parameter {params.get('Name')} not found.")
    if operation == "GetParameters":
        found = {name: _parameter(scope, name) for name in params.get("Names", [])}
        return {
            "Parameters": [each for each in found.values() if each],
            "InvalidParameters": [name for name in found if not found[name]],
        }
    if operation == "PutParameter":
        return parameters.put(scope, params)
    if operation == "DeleteParameter":
        return parameters.delete(scope, params)
    raise AwsError(
        "NotImplemented", f"The sandbox's SSM only gets, puts and deletes parameters, and has no {operation}."
    )


def _parameter(scope: Scope, name: str) -> Json | None:
    for family, path in PATHS.items():
        match = path.fullmatch(name)
        if not match or match["minor"] not in versions.SUPPORTED:
            continue
        known = releases.available(scope.world, family, match["minor"])
        if named := [release for release in known if match["image"] in _image_names(family, match, release)]:
            image = "ami-" + hashlib.sha256(f"{name.rsplit('/', 2)[0]}{named[-1]}".encode()).hexdigest()[:17]
            arn = f"arn:{scope.partition}:ssm:{scope.region}::parameter{name}"
            value = image if match["leaf"] == "image_id" else named[-1]
            return {
                "Name": name,
                "Type": "String",
                "Value": value,
                "Version": len(named),
                "ARN": arn,
                "DataType": "text",
            }
    return parameters.find(scope, name)


def _image_names(family: str, path: re.Match[str], release: str) -> tuple[str, ...]:
    """The names of a release in a parameter's path. The first is an alias that moves to each new release."""
    number, _, build = release.partition("-")
    if family == "BOTTLEROCKET":
        return "latest", number, release
    if family == "AL2":
        return (
            "recommended",
            f"amazon-eks{path['variant'].removeprefix('amazon-linux-2')}-node-{path['minor']}-v{build}",
        )
    _, architecture, variant = path["variant"].split("/")
    return "recommended", f"amazon-eks-node-al2023-{architecture}-{variant}-{path['minor']}-v{build}"


SERVICE = Service("ssm", handle=call, inventory=parameters.inventory)
