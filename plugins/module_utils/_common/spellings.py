"""Other spellings of our keys and values: in another case, or as the EKS API, eksctl and Terraform have them."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable

# For each of our keys, the names that differ from it by more than case and punctuation.
_OTHER_KEYS = {
    "name": "clusterName metadata",
    "version": "cluster_version kubernetes_version",
    "role_arn": "serviceRoleARN iam_role_arn cluster_role roleName",
    "subnets": "subnetIds vpc_config resourcesVpcConfig control_plane_subnet_ids",
    "security_groups": "securityGroupIds additional_security_group_ids controlPlaneSecurityGroupIDs",
    "endpoint_public_access": "publicAccess clusterEndpoints cluster_endpoint_public_access",
    "endpoint_private_access": "privateAccess privateCluster cluster_endpoint_private_access",
    "public_access_cidrs": "endpoint_public_access_cidrs cluster_endpoint_public_access_cidrs",
    "logging": "cloudWatch clusterLogging enableTypes enabled_log_types enabled_cluster_log_types",
    "encryption_key_arn": "encryptionConfig cluster_encryption_config secretsEncryption keyARN kms_key_arn",
    "authentication_mode": "accessConfig",
    "bootstrap_cluster_creator_admin_permissions": "enable_cluster_creator_admin_permissions",
    "support_type": "upgradePolicy",
    "zonal_shift": "zonalShiftConfig",
    "auto_mode": "autoModeConfig computeConfig storageConfig",
    "outpost_config": "outpost",
    "network": "vpc",
    "cidr": "cidr_block vpc_cidr",
    "availability_zones": "azs zones",
    "nodegroups": "managedNodeGroups eks_managed_node_groups",
    "nodegroup_defaults": "eks_managed_node_group_defaults",
    "addons": "cluster_addons",
    "access_entries": "iamIdentityMappings",
    "iam_roles": "iam",
    "identity_providers": "cluster_identity_providers",
    "force_upgrade": "force_update_version",
    "node_role": "node_role_arn instanceRoleARN iam_role_arn role_arn",
    "instance_types": "instanceType instancesDistribution",
    "ami_type": "amiFamily",
    "capacity_type": "spot",
    "disk_size": "volumeSize",
    "desired_size": "desiredCapacity",
    "remote_access": "ssh",
    "ec2_ssh_key": "publicKeyName key_name",
    "source_security_groups": "sourceSecurityGroupIds",
    "release_version": "ami_release_version",
    "resolve_conflicts": "resolve_conflicts_on_update",
    "configuration_values": "configuration values",
    "namespace": "namespaceConfig",
    "service_account": "serviceAccountName",
    "principal_arn": "arn",
    "kubernetes_groups": "groups",
    "username": "user_name",
    "access_policies": "policy_associations",
    "policy": "policyARN",
    "namespaces": "accessScope",
    "managed_policies": "attachPolicyARNs managed_policy_arns policy_arns",
    "inline_policies": "attachPolicy inline_policy",
    "permissions_boundary": "permissionsBoundaryARN",
    "trust": "assume_role_policy AssumeRolePolicyDocument",
}

# The known values of options that declare no choices, because AWS adds to them. Any other value is sent as it is.
_OPEN_CHOICES = {
    "ami_type": (
        "CUSTOM",
        *(f"AL2_{kind}" for kind in ("x86_64", "x86_64_GPU", "ARM_64")),
        *(f"AL2023_{cpu}_{kind}" for cpu in ("x86_64", "ARM_64") for kind in ("STANDARD", "NVIDIA", "NEURON")),
        *(
            f"BOTTLEROCKET_{cpu}{kind}"
            for cpu in ("x86_64", "ARM_64")
            for kind in ("", "_FIPS", "_NVIDIA", "_NVIDIA_FIPS")
        ),
        *(f"WINDOWS_{kind}_{year}_x86_64" for kind in ("CORE", "FULL") for year in (2019, 2022, 2025)),
    ),
    "capacity_type": ("ON_DEMAND", "SPOT", "CAPACITY_BLOCK"),
    "control_plane_egress_mode": ("AWS_MANAGED", "CUSTOMER_ROUTED", "CUSTOMER_ISOLATED"),
    "pool_state": ("STOPPED", "RUNNING", "HIBERNATED"),
    "repair_action": ("Replace", "Reboot", "NoAction"),
    "scoring_strategy.type": ("LeastAllocated", "MostAllocated"),
    "spread_level": ("host", "rack"),
    "tier": ("standard", "tier-xl", "tier-2xl", "tier-4xl", "tier-8xl"),
    "update_strategy": ("DEFAULT", "MINIMAL"),
    "version": ("default", "latest"),
}
MIN_SIMILARITY = 0.82  # loging and logging are alike, instance_name and instance_types are not


def folded(word: str) -> str:
    """The same for minSize, min_size and MIN-SIZE."""
    return re.sub(r"[-_\s]", "", word).lower()


def known_values(path: str) -> tuple[str, ...]:
    return next((values for end, values in _OPEN_CHOICES.items() if f".{path}".endswith(f".{end}")), ())


def as_choice(value: str, choices: Iterable[str]) -> str:
    """The choice that the value spells, or else the value."""
    alike = [choice for choice in choices if folded(choice) == folded(value)]
    return alike[0] if alike and value not in alike else value


def our_keys(key: str) -> list[str]:
    """What another tool's key may be called here."""
    return [ours for ours, others in _OTHER_KEYS.items() if folded(key) in map(folded, others.split())]


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that this may be a typo for."""
    by_fold, typed = {folded(each): each for each in known}, folded(word)
    as_long = [each for each in by_fold if abs(len(each) - len(typed)) <= 2]  # apiVersion is no typo for version
    close = difflib.get_close_matches(typed, as_long, n=1, cutoff=MIN_SIMILARITY)
    # In a short word, two swapped letters are too much for that measure.
    swapped = (f"{typed[:at]}{typed[at + 1]}{typed[at]}{typed[at + 2 :]}" for at in range(len(typed[:20]) - 1))
    return next((by_fold[each] for each in (*close, *swapped) if each in by_fold), None)
