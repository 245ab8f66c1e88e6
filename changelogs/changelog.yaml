---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: >-
        The first version. It takes an empty AWS account to a complete cluster, with its network and IAM roles, and back,
        upgrades clusters by any number of minors, and exports and audits them, alone or as fleets.
        It has been tested against a simulated EKS only.
