---
major_changes:
  - >-
    Provision, upgrade and destroy can save their plan with ``eks_save_plan``, and be held to it with ``eks_plan``.
    ``eks_plan_markdown`` writes the plan as a pull request comment, and ``eks_fail_on_change`` is a drift gate.
    See ``docs/plans.md``.
