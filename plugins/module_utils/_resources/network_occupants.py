"""What is in a VPC besides its stack's own resources, and so keeps it from being deleted."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._aws.balancers import load_balancers
from .._aws.ec2 import filters
from .._aws.session import Aws
from .._engine.compare import dig
from .._engine.graph import in_parallel
from .._engine.steps import Json
from . import network_claims as claims
from .site import describe_cluster


@dataclass
class Occupants:
    """Each in words, by its id."""

    # What has nothing to do with nodes, and so can be judged while the cluster still runs.
    services: dict[str, str] = field(default_factory=dict)
    parts: dict[str, str] = field(default_factory=dict)
    # The parts that plainly will not go with the cluster.
    strangers: list[str] = field(default_factory=list)
    releasing: dict[str, str] = field(default_factory=dict)


def clusters_in(aws: Aws, vpc_id: str) -> dict[str, str]:
    """Their statuses, by name."""
    clusters = in_parallel(lambda name: describe_cluster(name).find(aws).get("cluster"), aws.collect("eks", "ListClusters", "clusters"))
    return {cluster["name"]: cluster["status"] for cluster in clusters if cluster and dig(cluster, "resourcesVpcConfig.vpcId") == vpc_id}


def find_occupants(aws: Aws, vpc_id: str, cluster: str, own: set[str], *, with_cluster: bool = False) -> Occupants:
    """`own` has the physical ids of the stack's resources."""
    found = Occupants()
    _note_load_balancers(aws, vpc_id, cluster, found, with_cluster=with_cluster)
    _note_interfaces(aws, vpc_id, cluster, own, found)
    in_vpc = filters(vpc_id=[vpc_id])
    for endpoint in aws.collect("ec2", "DescribeVpcEndpoints", "VpcEndpoints", Filters=in_vpc):
        if (state := endpoint["State"].lower()) != "deleted":
            words = f"VPC endpoint {endpoint['VpcEndpointId']} ({endpoint.get('ServiceName')})"
            (found.releasing if state == "deleting" else found.services)[endpoint["VpcEndpointId"]] = words
    for subnet in aws.collect("ec2", "DescribeSubnets", "Subnets", Filters=in_vpc):
        if subnet["SubnetId"] not in own:
            found.services[subnet["SubnetId"]] = f"subnet {subnet['SubnetId']} ({subnet.get('CidrBlock')})"
    found.parts |= {group["GroupId"]: claims.group_in_words(group) for group in claims.read_groups(aws, vpc_id=[vpc_id]) if group["GroupName"] != "default"}
    return found


def _note_load_balancers(aws: Aws, vpc_id: str, cluster: str, found: Occupants, *, with_cluster: bool) -> None:
    for balancer in load_balancers(aws):
        if balancer.vpc_id == vpc_id:
            is_going = balancer.tags.get(claims.AUTO_MODE_TAG) == cluster or (with_cluster and claims.is_controllers(balancer.tags, cluster))
            (found.releasing if is_going else found.services)[balancer.interface_description] = balancer.title


def _note_interfaces(aws: Aws, vpc_id: str, cluster: str, own: set[str], found: Occupants) -> None:
    ours = _nat_interfaces(aws, vpc_id, own)
    interfaces = [each for each in claims.read_interfaces(aws, vpc_id=[vpc_id]) if each["NetworkInterfaceId"] not in ours]
    lasting = claims.lasting_instances(aws, map(claims.holder_of, interfaces))
    for interface in interfaces:
        if interface.get("Description") not in found.services:
            is_going = claims.is_being_released(interface, cluster, lasting) or claims.serves_a_load_balancer(interface)
            (found.releasing if is_going else found.parts)[interface["NetworkInterfaceId"]] = claims.interface_in_words(interface)
            if not is_going and _is_a_strangers(interface, cluster):
                found.strangers.append(claims.interface_in_words(interface))


def _is_a_strangers(interface: Json, cluster: str) -> bool:
    in_cluster_group = any(group.get("GroupName", "").startswith(f"eks-cluster-sg-{cluster}-") for group in interface.get("Groups") or ())
    return not (in_cluster_group or claims.holder_of(interface) or claims.cni_node(interface) or claims.is_tagged_for(interface, cluster))


def _nat_interfaces(aws: Aws, vpc_id: str, own: set[str]) -> set[str]:
    gateways = aws.collect("ec2", "DescribeNatGateways", "NatGateways", Filter=filters(vpc_id=[vpc_id]))
    going = [gateway for gateway in gateways if gateway["NatGatewayId"] in own or gateway["State"] in ("deleting", "deleted")]
    return {address.get("NetworkInterfaceId") for gateway in going for address in gateway.get("NatGatewayAddresses") or ()}
