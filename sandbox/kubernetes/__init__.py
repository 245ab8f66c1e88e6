"""A real Kubernetes API server behind a sandbox cluster, with stand-ins for what EKS runs around it."""
