---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first version. It takes an empty AWS account to a complete
        cluster, with its network and IAM roles, and back, upgrades clusters by any
        number of minors, and exports and audits them, alone or as fleets. It has
        been tested against a simulated EKS only.
    release_date: '2026-12-25'
  0.2.0:
    changes:
      breaking_changes:
        - audit - new warnings can match ``eks_fail_on`` for a cluster that passed.
          They are for unencrypted node disks, IMDSv1, a malformed ``aws-auth``, and
          self-managed nodes on Amazon Linux 2 or over three minors behind.
        - destroy - it deletes Karpenter's NodePools, EC2NodeClasses, instances, launch
          templates and instance profiles. While such instances run, it needs ``docs/policies/karpenter-destroy.json``.
        - eks_cluster - the switch to ``authentication_mode=API`` comes last, and
          is refused while ``aws-auth`` lets in a principal that would have no access
          entry. Run ``migrate_access`` first.
        - eks_kubeconfig - a context is changed or removed only if it leads to this
          very cluster, so removing one needs AWS credentials. To repoint a context,
          set ``replace_context``.
        - node groups - a group is drained before it is deleted or purged, except
          by destroy. A pod that cannot be moved refuses the deletion, and a disruption
          budget that can never allow a roll refuses that. ``drain=never`` gives the
          former behaviour.
        - node groups - a spec's groups roll one at a time, with a health check after
          each. For the former speed, set ``rollout.parallelism``. ``parallelism``,
          ``canary`` and ``allow_unhealthy`` under ``upgrade`` now also apply outside
          an upgrade.
        - node groups - deleting the last managed group on a role is refused under
          ``CONFIG_MAP`` while another tool's instances use that role, as they would
          lose their access.
        - paths - a relative path starts in the folder where Ansible was run. In your
          own playbooks it used to start in the playbook's folder; prefix ``playbook_dir``
          to keep that.
        - playbooks - a preview of provision or upgrade fails for a missing role,
          key or launch template, unless another play comes before it.
        - playbooks - they run on the control node, without ``become`` and with the
          linear strategy, whatever the inventory or the configuration says.
        - reserved names - tags under ``converge.eks/`` are refused unless they restate
          a true value, as are inline policies whose names start with ``converge.eks-preset-``.
        - roles - they no longer rescue their own failure, so only a ``rescue`` of
          your own sets ``ansible_failed_result``. In ``always``, test ``provision_result
          is failed``, and read the error from that result.
        - upgrade - it blocks on a Karpenter that is too old for the target, and on
          another tool's group that would be over three minors behind. Each hop waits
          for Karpenter to replace its nodes, unless ``allow_unhealthy`` has ``nodepool/*``.
        - variables - ``eks_plan``, ``provision_plan``, ``upgrade_plan`` and ``destroy_plan``
          name a saved plan, and a name that is close to a guard's, such as ``eks_acount_id``
          or ``eks_plan_file``, is refused. Rename such variables of your own.
      bugfixes:
        - Kubernetes connection - proxies follow kubectl and kubernetes.core, and
          an exec plugin is run again after a 401.
        - all modules - a TLS error in the middle of a write counts as a write that
          may have taken effect.
        - all modules - a cluster, or a resource to be removed, that is made again
          under its name during a run is left alone, and the run fails.
        - all modules - a false "not found" no longer ends a deletion, or makes a
          region pass for an empty one.
        - all modules - a module on the control node ends within about a second when
          Ansible is killed or the task times out.
        - all modules - after waiting for a resource whose settings it states, a task
          joins an update that someone else started meanwhile and that EKS does not
          show yet.
        - all modules - reads that lag by up to 30 seconds no longer make a run repeat
          its own work.
        - all modules - they work under Mitogen, and in regions without Capabilities
          or Fargate.
        - destroy - it deletes GuardDuty's endpoint and security group, Gateways,
          and NodePort Services that own a load balancer, and waits for Auto Mode's
          instances.
        - destroy - it refuses before its first write for protected load balancers
          and for whatever would keep its network from being deleted.
        - eks_access_entry - a principal's ARN may leave out its path, and may name
          a role that the same spec creates under a path.
        - eks_kubeconfig - several files in ``KUBECONFIG`` follow kubectl's rules,
          a credential that the collection did not write is kept, and a context with
          a profile names the AWS configuration files.
        - eks_nodegroup - a new group gets the AMI type and zones that its instance
          types need.
        - provision - a resource is planned again after one that it depends on has
          changed. The node groups, Fargate profiles and access entries that stay
          are read again just before one is removed.
        - provision - a service account can pass between an add-on and a standalone
          pod identity association in one run.
        - provision - adding ``network.tags`` keeps the tags that the network inherited
          from the spec's ``tags``.
        - provision - if a default role can no longer be read after its repair was
          planned, the run fails. It used to warn and leave the repair out.
        - provision - more is refused before the first write, such as unfit instance
          types, an unpublished ``release_version``, a missing principal, and tags
          or policies that IAM would reject.
        - provision - switching Auto Mode on no longer copies the cluster's ``tags``
          to the cluster role that it already has.
        - roles - an error is printed once, and the recap of a failed run counts its
          writes as ``changed``.
        - upgrade - ``next`` finishes an interrupted upgrade before it begins another,
          and another run's marker is left alone.
        - upgrade - the check of disruption budgets follows the eviction API for each
          pod, and an insight's ERROR still blocks when the insights cannot be refreshed.
      major_changes:
        - Karpenter - ``karpenter`` makes its roles, queue, rules and discovery tags,
          and returns the values for its chart. See ``docs/karpenter.md``.
        - Locking - provision, upgrade and destroy take an SSM parameter before they
          write, and a second run waits. With the IAM policy of 0.1.0 they warn and
          go on; add ``docs/policies/lock.json``, or set ``eks_lock=false``. See ``docs/locking.md``.
        - Migration - the playbook ``convert`` turns an eksctl file into a spec, and
          ``migrate_access`` turns the rows of ``aws-auth`` into access entries. See
          ``docs/eksctl.md`` and ``docs/aws-auth.md``.
        - Node groups - ``on_change=replace`` and ``replaces`` add a successor, drain
          the old group and delete it. ``machine`` describes the disk, metadata service,
          user data and network, and the collection makes the launch template. See
          ``docs/nodes.md``.
        - Saved plans - ``eks_save_plan`` saves the plan of provision, upgrade or
          destroy, and ``eks_plan`` holds a run to it. ``eks_plan_markdown`` writes
          it as a pull request comment, and ``eks_fail_on_change`` is a drift gate.
          The AWX example's workflows apply only the approved plan. See ``docs/plans.md``.
        - Self-managed nodes - ``self_managed_nodegroups`` makes Auto Scaling groups
          of nodes, which are rolled, upgraded, audited and destroyed with the rest.
          ``replaces`` works between them and managed groups, and takes over from
          another tool's group. See ``docs/self-managed-nodes.md``.
        - Spec files - ``eks_spec_file`` reads and merges several files without templating
          them, and problems name their file and line. See ``docs/spec.md``.
      minor_changes:
        - AWX - each slice of a job publishes its own artifact, and the execution
          environment has the AWS CLI.
        - Kubernetes connection - add ``no_proxy`` and ``proxy_headers``.
        - all modules - when AWS throttles a task, all of its calls to that service
          slow to the rate that the service accepts, and speed up again when the throttling
          ends.
        - audit - ``eks_waive`` (``audit_waive`` in the role, ``waive`` in eks_audit_info)
          accepts findings by code and optionally resource, for each host. They move
          to the new list ``waived``, and count towards neither the status nor ``eks_fail_on``.
          The JSON report keeps format 1.
        - audit - findings and clusters are ordered by risk within a severity, and
          no longer by their number. Each row of the page leads with the whole of
          its worst finding, every count names its clusters, and a table shows each
          version's support dates on a timeline. The console names each cluster's
          worst finding and what drifted.
        - audit - it names other tools' node groups, the principals that depend on
          ``aws-auth``, and a managed log group whose logs never expire.
        - audit - with a spec, what the cluster has and the spec lacks is the info
          finding ``NotInSpec``, in the category ``drift``. It does not make the cluster
          ``drifted``, and matches nothing in ``eks_fail_on``.
        - eks inventory - add ``assume_role_arn`` (alias ``iam_role_arn``), ``hostnames``,
          ``hostvars_prefix`` and ``hostvars_suffix``, in the forms of ``amazon.aws.aws_ec2``.
          A host name that two clusters would share is an error, and the variables
          that the playbooks read are never renamed.
        - eks_access_entry - ``sso_permission_set`` stands for the role of an IAM
          Identity Center permission set.
        - eks_addon - ``iam=auto`` makes the role that EKS recommends, and an add-on
          that needs permissions and has none gets a warning. A version may be given
          as ``1.19.1``.
        - eks_cluster - creating a cluster in extended support warns of the cost.
        - eks_destroy - return ``existed``.
        - eks_export - ``exact`` writes a spec under which additions are drift, and
          ``include_aws_auth`` writes the rows of ``aws-auth`` as access entries.
          A warning names the rows and other tools' node groups that the spec lacks.
        - eks_iam_role - ``presets`` has the permissions of the AWS Load Balancer
          Controller, Cluster Autoscaler, ExternalDNS, cert-manager, External Secrets,
          and the EBS and EFS CSI drivers. ``trust`` takes ``hybrid_node`` and ``custom_node``.
        - eks_network - add ``endpoints``, ``private_subnet_tags`` and ``public_subnet_tags``.
          ``internet=false`` makes a fully private network.
        - eks_nodegroup - add ``ami_family``, ``zones``, ``subnet_tier``, ``autoscaling_group_tags``
          and ``autoscaler_tags``. A preview says what a new launch template version
          changes.
        - output - a run starts with its cluster, account and region, and a plan with
          a line for each resource. The roles no longer list the steps at the end,
          and their ``--diff`` shows what is created or deleted only with ``-v``.
        - permissions - ``docs/policies/`` has the caller's policy as one file for
          each feature.
        - playbooks - ``eks_launcher=false`` makes Ansible pack each module in its
          usual way.
        - provision - creating a cluster takes fewer AWS calls. Waits of one kind
          poll in turn, and fewer reads are repeated.
        - provision - it checks the roles and network that it made, and repairs them
          or says what is broken.
        - provision - the time to plan grows in proportion to the number of access
          entries and pod identity associations.
        - spec - add ``default_tags``, ``nodegroup_defaults``, ``rollout``, ``log_group``,
          ``kms_key``, ``cluster_role_policies`` and ``node_role_policies``.
        - spec - an item that needs only its name may be just that name, and choices
          are taken in any case.
        - upgrade - ``eks_replace_al2`` replaces Amazon Linux 2 node groups by their
          AL2023 equivalents.
      release_summary: This release adds saved plans, a lock, node group replacement
        without an outage, self-managed nodes, Karpenter, and ways in from eksctl
        and ``aws-auth``. Clusters, specs and exports of 0.1.0 need no migration,
        and its IAM policy still provisions, upgrades and destroys them. New features
        need the policies that ``docs/permissions.md`` lists. Some runs that 0.1.0
        let through are now refused or slower, so read the breaking changes first.
        It has been tested against a simulated EKS only.
      security_fixes:
        - Passwords in URLs are masked in all output, and a returned kubeconfig is
          hidden under ``async`` too.
        - The guard ``eks_account_id`` applies from an importing project's ``group_vars``
          and from ``module_defaults``.
    fragments:
      - 0.2.0.yml
      - depth.yml
      - fleet-report.yml
      - inventory-names.yml
      - long-lag.yml
      - pacing.yml
      - speed.yml
    modules:
      - description: Turn an eksctl file into a spec
        name: eks_convert
        namespace: ''
      - description: Manage what Karpenter needs in AWS for an EKS cluster
        name: eks_karpenter
        namespace: ''
      - description: Move an EKS cluster's access from the aws\-auth ConfigMap to
          access entries
        name: eks_migrate_access
        namespace: ''
      - description: Drain, cordon or uncordon the nodes of a node group
        name: eks_nodegroup_drain
        namespace: ''
      - description: End one of the collection's roles
        name: eks_outcome
        namespace: ''
      - description: Create, change or delete a self\-managed node group
        name: eks_self_managed_nodegroup
        namespace: ''
    objects:
      role:
        - description: Move an EKS cluster's access from aws\-auth to access entries
          name: migrate_access
          namespace: null
    release_date: '2026-12-31'
