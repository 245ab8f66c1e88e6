---
minor_changes:
  - >-
    eks_provision, eks_upgrade, eks_destroy - a run that has something to write first takes the SSM parameter
    ``/converge.eks/lock/CLUSTER``, and plans again. A second run waits for up to ``eks_lock_timeout`` seconds, and
    ``eks_lock=false`` runs without the lock.
  - >-
    The lock needs the actions in ``docs/policies/lock.json``. A caller with the earlier policy gets a warning, and
    goes on without the lock.
