"""A simulated AWS account on one loopback endpoint, with an EKS that rejects what EKS rejects."""

from sandbox.box import Sandbox
from sandbox.calls import Call, Fault
from sandbox.seeds import Prerequisites
from sandbox.settings import Settings

__all__ = ["Call", "Fault", "Prerequisites", "Sandbox", "Settings"]
