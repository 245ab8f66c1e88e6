---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first version. It has been tested against a simulated EKS only.
