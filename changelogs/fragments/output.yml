---
minor_changes:
  - >-
    Provision, upgrade and destroy start with the cluster, account and region, and the plan: counts, then a line for each resource.
    The roles no longer list the steps at the end. Their ``--diff`` leaves out what is created or deleted, unless ``-v`` is given.
  - >-
    Audit and export print a line with each cluster's name, account and region.
  - >-
    Progress lines name the cluster, and a step that ends at once gets one line.
  - >-
    A message with several problems has one on each line.
  - >-
    The roles publish a saved plan as the artifact ``eks_plan``, and the AWX example's workflows apply only the plan that was approved.
  - >-
    A variable whose name is close to ``eks_save_plan``, ``eks_plan_markdown``, ``eks_fail_on_change`` or ``eks_plan``, such as
    ``eks_plan_file``, is refused.
breaking_changes:
  - >-
    ``eks_plan``, ``provision_plan``, ``upgrade_plan`` and ``destroy_plan`` now name a saved plan. Rename a variable of your own
    that has such a name. With the roles, a result of this collection's modules that was registered under one only brings a warning.
  - >-
    The roles no longer rescue their own failure, so ``ansible_failed_result`` is set only by a ``rescue`` of your own.
    In ``always``, test ``provision_result is failed``.
bugfixes:
  - >-
    A role prints an error once, and its recap counts ``changed`` after writes and no longer says ``rescued=1``.
    The failed task's ``msg`` repeats the error only inside a ``rescue`` or with a JSON callback. The registered result always has it.
