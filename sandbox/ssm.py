"""The public SSM parameters that name the newest EKS AMI releases."""

import hashlib
import re

from sandbox.eks import releases, versions
from sandbox.errors import AwsError, Json
from sandbox.world import Scope

_AMAZON_LINUX = r"/aws/service/eks/optimized-ami/(?P<minor>1\.\d+)/(?:{})/recommended/(?P<leaf>release_version|image_id)"
PATHS = {
    "AL2023": re.compile(_AMAZON_LINUX.format("amazon-linux-2023/(?:x86_64/(?:standard|nvidia|neuron)|arm64/(?:standard|nvidia))")),
    "AL2": re.compile(_AMAZON_LINUX.format("amazon-linux-2(?:-gpu|-arm64)?")),
    "BOTTLEROCKET": re.compile(
        r"/aws/service/bottlerocket/aws-k8s-(?P<minor>1\.\d+)(?:-nvidia)?(?:-fips)?/(?:x86_64|arm64)/latest/(?P<leaf>image_version|image_id)"
    ),
}


def call(scope: Scope, operation: str, params: Json) -> Json:
    if operation == "GetParameter":
        if parameter := _parameter(scope, params.get("Name", "")):
            return {"Parameter": parameter}
        raise AwsError("ParameterNotFound", f"Parameter {params.get('Name')} not found.")
    if operation == "GetParameters":
        found = {name: _parameter(scope, name) for name in params.get("Names", [])}
        return {"Parameters": [each for each in found.values() if each], "InvalidParameters": [name for name in found if not found[name]]}
    raise AwsError("NotImplemented", f"The sandbox's SSM answers only GetParameter and GetParameters, not {operation}.")


def _parameter(scope: Scope, name: str) -> Json | None:
    for family, path in PATHS.items():
        match = path.fullmatch(name)
        if match and match["minor"] in versions.SUPPORTED and (known := releases.available(scope.world, family, match["minor"])):
            image = "ami-" + hashlib.sha256(f"{name}{known[-1]}".encode()).hexdigest()[:17]
            arn = f"arn:{scope.partition}:ssm:{scope.region}::parameter{name}"
            value = image if match["leaf"] == "image_id" else known[-1]
            return {"Name": name, "Type": "String", "Value": value, "Version": len(known), "ARN": arn, "DataType": "text"}
    return None
