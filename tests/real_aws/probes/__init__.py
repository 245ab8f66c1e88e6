"""The facts, in the order in which they are probed. Each probe waits for what it starts."""

from tests.real_aws.probes import access, addons, cluster, nodegroups, parameters, stacks

BEFORE_UPGRADE = (*cluster.FACTS, *access.FACTS, *addons.FACTS, *nodegroups.FACTS, *stacks.FACTS, *parameters.FACTS)
# These make a lagging node group, which the upgrade would bring level.
AFTER_UPGRADE = (nodegroups.older_group, nodegroups.version_jump)
