import pytest

from sandbox.kubernetes import binaries


@pytest.fixture
def kube(box):
    """`kube("shop")` puts a real API server behind an existing cluster's endpoint."""
    if binaries.missing() and binaries.NO_BUILDS.exists():
        pytest.skip(f"NOT TESTED AGAINST KUBERNETES: {binaries.NO_BUILDS.read_text()}")
    attached = []

    def attach(cluster="shop", region="eu-west-1"):
        attached.append(box.attach_kubernetes(cluster, region))
        return attached[-1]

    yield attach
    for api in attached:
        api.detach()
