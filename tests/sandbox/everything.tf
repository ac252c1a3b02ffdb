terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "6.25.0" }
  }
}

provider "aws" {
  default_tags {
    tags = { project = "everything" }
  }
}

resource "aws_vpc" "main" {
  cidr_block           = "10.0.0.0/16"
  enable_dns_hostnames = true
}

resource "aws_subnet" "private" {
  count             = 2
  vpc_id            = aws_vpc.main.id
  cidr_block        = "10.0.${count.index}.0/24"
  availability_zone = ["us-east-1a", "us-east-1b"][count.index]
}

resource "aws_internet_gateway" "main" {
  vpc_id = aws_vpc.main.id
}

resource "aws_eip" "nat" {
  domain = "vpc"
}

resource "aws_nat_gateway" "main" {
  allocation_id = aws_eip.nat.id
  subnet_id     = aws_subnet.public.id
  depends_on    = [aws_route.internet]
}

resource "aws_subnet" "public" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.9.0/24"
}

resource "aws_route" "internet" {
  route_table_id         = aws_vpc.main.main_route_table_id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.main.id
}

resource "aws_route_table" "private" {
  vpc_id = aws_vpc.main.id
}

resource "aws_route" "out" {
  route_table_id         = aws_route_table.private.id
  destination_cidr_block = "0.0.0.0/0"
  nat_gateway_id         = aws_nat_gateway.main.id
}

resource "aws_route_table_association" "private" {
  count          = 2
  route_table_id = aws_route_table.private.id
  subnet_id      = aws_subnet.private[count.index].id
}

resource "aws_cloudwatch_log_group" "cluster" {
  name              = "/aws/eks/main/cluster"
  retention_in_days = 30
}

resource "aws_iam_role" "this" {
  for_each = { cluster = "eks", node = "ec2", own = "ec2", ebs = "pods.eks", fargate = "eks-fargate-pods" }
  name     = each.key
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = ["sts:AssumeRole", "sts:TagSession"]
      Principal = { Service = "${each.value}.amazonaws.com" }
    }]
  })
}

resource "aws_iam_role_policy_attachment" "this" {
  for_each = {
    cluster-eks = "AmazonEKSClusterPolicy"
    node-cni    = "AmazonEKS_CNI_Policy"
    node-worker = "AmazonEKSWorkerNodePolicy"
    node-pull   = "AmazonEC2ContainerRegistryPullOnly"
    own-pull    = "AmazonEC2ContainerRegistryPullOnly"
    own-cni     = "AmazonEKS_CNI_Policy"
    own-worker  = "AmazonEKSWorkerNodePolicy"
    ebs-driver  = "service-role/AmazonEBSCSIDriverPolicy"
  }
  role       = aws_iam_role.this[split("-", each.key)[0]].name
  policy_arn = "arn:aws:iam::aws:policy/${each.value}"
}

resource "aws_eks_cluster" "main" {
  name                          = "main"
  version                       = "1.34"
  role_arn                      = aws_iam_role.this["cluster"].arn
  bootstrap_self_managed_addons = false
  enabled_cluster_log_types     = ["api", "audit"]
  access_config {
    authentication_mode                         = "API"
    bootstrap_cluster_creator_admin_permissions = true
  }
  vpc_config {
    subnet_ids = aws_route_table_association.private[*].subnet_id
  }
}

resource "aws_eks_access_entry" "viewer" {
  cluster_name      = aws_eks_cluster.main.name
  principal_arn     = "arn:aws:iam::123456789012:role/people/viewer"
  kubernetes_groups = ["viewers"]
}

resource "aws_eks_access_policy_association" "viewer" {
  cluster_name  = aws_eks_cluster.main.name
  principal_arn = aws_eks_access_entry.viewer.principal_arn
  policy_arn    = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"
  access_scope {
    type = "cluster"
  }
}

resource "aws_launch_template" "apps" {
  name = "apps"
  metadata_options {
    http_tokens = "required"
  }
}

resource "aws_eks_node_group" "apps" {
  cluster_name    = aws_eks_cluster.main.name
  node_group_name = "apps"
  node_role_arn   = aws_iam_role.this["node"].arn
  subnet_ids      = aws_subnet.private[*].id
  instance_types  = ["m6i.large"]
  labels          = { team = "apps" }
  launch_template {
    id      = aws_launch_template.apps.id
    version = aws_launch_template.apps.latest_version
  }
  scaling_config {
    min_size     = 1
    desired_size = 2
    max_size     = 3
  }
  taint {
    key    = "soft"
    effect = "PREFER_NO_SCHEDULE"
  }
  depends_on = [aws_eks_addon.early, aws_iam_role_policy_attachment.this]
}

data "aws_ssm_parameter" "image" {
  name = "/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id"
}

resource "aws_iam_instance_profile" "own" {
  name = "own"
  role = aws_iam_role.this["own"].name
}

resource "aws_eks_access_entry" "own" {
  cluster_name  = aws_eks_cluster.main.name
  principal_arn = aws_iam_role.this["own"].arn
  type          = "EC2_LINUX"
}

resource "aws_launch_template" "own" {
  name                   = "own"
  image_id               = data.aws_ssm_parameter.image.insecure_value
  instance_type          = "m6i.large"
  vpc_security_group_ids = [aws_eks_cluster.main.vpc_config[0].cluster_security_group_id]
  iam_instance_profile {
    arn = aws_iam_instance_profile.own.arn
  }
  user_data = base64encode(yamlencode({
    apiVersion = "node.eks.aws/v1alpha1"
    kind       = "NodeConfig"
    spec = {
      cluster = {
        name                 = aws_eks_cluster.main.name
        apiServerEndpoint    = aws_eks_cluster.main.endpoint
        certificateAuthority = aws_eks_cluster.main.certificate_authority[0].data
        cidr                 = aws_eks_cluster.main.kubernetes_network_config[0].service_ipv4_cidr
      }
    }
  }))
}

resource "aws_autoscaling_group" "own" {
  name                = "own"
  min_size            = 1
  max_size            = 1
  vpc_zone_identifier = aws_subnet.private[*].id
  launch_template {
    id      = aws_launch_template.own.id
    version = aws_launch_template.own.latest_version
  }
}

resource "aws_eks_fargate_profile" "jobs" {
  cluster_name           = aws_eks_cluster.main.name
  fargate_profile_name   = "jobs"
  pod_execution_role_arn = aws_iam_role.this["fargate"].arn
  subnet_ids             = aws_subnet.private[*].id
  selector {
    namespace = "jobs"
  }
}

resource "aws_eks_pod_identity_association" "jobs" {
  cluster_name    = aws_eks_cluster.main.name
  namespace       = "jobs"
  service_account = "worker"
  role_arn        = aws_iam_role.this["ebs"].arn
}

data "aws_eks_addon_version" "early" {
  for_each           = toset(["vpc-cni", "kube-proxy", "eks-pod-identity-agent"])
  addon_name         = each.key
  kubernetes_version = "1.34"
}

resource "aws_eks_addon" "early" {
  for_each      = data.aws_eks_addon_version.early
  cluster_name  = aws_eks_cluster.main.name
  addon_name    = each.key
  addon_version = each.value.version
  preserve      = true
}

resource "aws_eks_addon" "ebs" {
  cluster_name         = aws_eks_cluster.main.name
  addon_name           = "aws-ebs-csi-driver"
  configuration_values = jsonencode({ controller = { replicaCount = 3 } })
  pod_identity_association {
    service_account = "ebs-csi-controller-sa"
    role_arn        = aws_iam_role.this["ebs"].arn
  }
  depends_on = [aws_eks_node_group.apps]
}
