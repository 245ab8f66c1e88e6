# The variables are the keys of a spec. depends_on gives the order that provision keeps (docs/spec.md).
terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

# The keys, and the endpoint of every service, come from the environment.
provider "aws" {
  region = var.region
}

variable "name" {}
variable "region" {}
variable "role_arn" {}
variable "subnets" {}
variable "security_groups" {}
variable "kubernetes_version" {}
variable "authentication_mode" {}
variable "nodegroups" {}
variable "fargate_profiles" {}
variable "addons" {}
variable "addons_before_compute" {}
variable "access_entries" {}
variable "pod_identity_associations" {}

resource "aws_eks_cluster" "this" {
  name     = var.name
  version  = var.kubernetes_version
  role_arn = var.role_arn

  vpc_config {
    subnet_ids         = var.subnets
    security_group_ids = var.security_groups
  }

  access_config {
    authentication_mode                         = var.authentication_mode
    bootstrap_cluster_creator_admin_permissions = true
  }
}

resource "aws_eks_addon" "before_compute" {
  for_each = setintersection(var.addons[*].name, var.addons_before_compute)

  cluster_name                = aws_eks_cluster.this.name
  addon_name                  = each.key
  resolve_conflicts_on_create = "OVERWRITE"
}

resource "aws_eks_node_group" "this" {
  for_each = { for group in var.nodegroups : group.name => group }

  cluster_name    = aws_eks_cluster.this.name
  node_group_name = each.key
  node_role_arn   = each.value.node_role
  subnet_ids      = each.value.subnets
  ami_type        = each.value.ami_type
  instance_types  = each.value.instance_types
  labels          = each.value.labels

  scaling_config {
    min_size     = each.value.scaling_config.min_size
    max_size     = each.value.scaling_config.max_size
    desired_size = each.value.scaling_config.desired_size
  }

  depends_on = [aws_eks_addon.before_compute]
}

resource "aws_eks_fargate_profile" "this" {
  for_each = { for profile in var.fargate_profiles : profile.name => profile }

  cluster_name           = aws_eks_cluster.this.name
  fargate_profile_name   = each.key
  pod_execution_role_arn = each.value.role_arn
  subnet_ids             = var.subnets

  selector {
    namespace = one(each.value.selectors).namespace
  }

  depends_on = [aws_eks_addon.before_compute]
}

resource "aws_eks_addon" "after_compute" {
  for_each = setsubtract(var.addons[*].name, var.addons_before_compute)

  cluster_name                = aws_eks_cluster.this.name
  addon_name                  = each.key
  resolve_conflicts_on_create = "OVERWRITE"

  depends_on = [aws_eks_node_group.this, aws_eks_fargate_profile.this]
}

resource "aws_eks_access_entry" "this" {
  for_each = toset(var.access_entries[*].principal_arn)

  cluster_name  = aws_eks_cluster.this.name
  principal_arn = each.key
}

resource "aws_eks_access_policy_association" "this" {
  for_each = { for entry in var.access_entries : entry.principal_arn => one(entry.access_policies).policy }

  cluster_name  = aws_eks_cluster.this.name
  principal_arn = aws_eks_access_entry.this[each.key].principal_arn
  policy_arn    = each.value

  access_scope {
    type = "cluster"
  }
}

resource "aws_eks_pod_identity_association" "this" {
  for_each = { for association in var.pod_identity_associations : "${association.namespace}/${association.service_account}" => association }

  cluster_name    = aws_eks_cluster.this.name
  namespace       = each.value.namespace
  service_account = each.value.service_account
  role_arn        = each.value.role_arn

  depends_on = [aws_eks_addon.before_compute["eks-pod-identity-agent"]]
}
