"""The interfaces that load balancers keep in their subnets."""

from sandbox.ec2.internals import Interface, hold
from sandbox.errors import Json
from sandbox.world import Scope


def follow(scope: Scope, service: str) -> None:
    answer = scope.call(service, "DescribeLoadBalancers")
    balancers = answer["LoadBalancerDescriptions" if service == "elb" else "LoadBalancers"]
    hold(scope, f"amazon-{service}", [interface for balancer in balancers for interface in _interfaces(balancer)])


def _interfaces(balancer: Json) -> list[Interface]:
    if arn := balancer.get("LoadBalancerArn"):
        name, subnets = arn.partition(":loadbalancer/")[2], [zone["SubnetId"] for zone in balancer["AvailabilityZones"]]
    else:
        name, subnets = balancer["LoadBalancerName"], balancer.get("Subnets", [])
    return [Interface(name, subnet, f"ELB {name}", tuple(balancer.get("SecurityGroups", []))) for subnet in subnets]
