---
minor_changes:
  - >-
    A spec's ``default_tags`` go on the cluster, every listed item, the default roles, the OIDC provider and the
    network, and follow later edits. The tag ``converge.eks/default-tags`` records their keys. Removing one from the
    OIDC provider needs ``iam:UntagOpenIDConnectProvider``.
  - >-
    eks_export - ``exact`` (``eks_exact`` in the playbook) writes a spec under which additions to the cluster are drift.
bugfixes:
  - >-
    Adding ``network.tags`` to a spec no longer strips the tags that the network inherited from the spec's ``tags``, and
    a new network gets both.
