---
minor_changes:
  - >-
    Add ``eks_spec_file`` (the option ``spec_file``) to provision, upgrade, destroy, audit and export. The collection
    reads the files itself, so text stays as written, nothing is templated, a repeated key is refused, and problems name
    their file and line. Several files are merged.
  - >-
    A spec takes ``nodegroup_defaults``.
  - >-
    In a spec and in eks_cluster_resources, an item that needs only its name may be just that name.
  - >-
    Choices are taken in any case, such as ``spot`` for ``SPOT``.
  - >-
    An add-on that EKS does not offer is refused with similar names, and an eksctl file is recognised.
bugfixes:
  - >-
    For an unknown key, another is suggested only if it is close, or is our name for a key of the API, eksctl or
    Terraform.
