---
argument_specs:
  main:
    short_description: Destroy an EKS cluster
    description:
      - Deletes a cluster, all that is in it, and what the provision role made for it.
      - The result is registered as C(destroy_result), and a summary is published for workflows as C(eks_destroy).
    author: converge.eks contributors
    options:
      destroy_spec:
        type: raw
        default: ""
        description: A spec, as a mapping or as YAML or JSON text. It supplies the name, the region and the connection options.
      destroy_cluster_name:
        type: raw
        default: ""
        description: The name of the cluster. Refused if the spec has another.
      destroy_region:
        type: raw
        default: ""
        description: The AWS region. Refused if the spec has another.
      destroy_aws:
        type: raw
        default: ""
        description: Connection options, such as C(profile) or C(assume_role), as a mapping or as YAML or JSON text.
      destroy_kubernetes:
        type: raw
        default: ""
        description: How to reach the Kubernetes API when not the default way, as a mapping or as YAML or JSON text.
      destroy_account_id:
        type: raw
        default: ""
        description: If set, the run stops before any write unless the credentials are for this account.
      destroy_wait_timeout:
        type: raw
        default: ""
        description: A limit in seconds for the whole run. By default each step gets the time that it can need.
      destroy_confirm:
        type: raw
        default: ""
        description: The name of the cluster again. The role refuses to run without it.
