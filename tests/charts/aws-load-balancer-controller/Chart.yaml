apiVersion: v2
name: aws-load-balancer-controller
description: A stand-in for the load balancer controller's chart, with its value keys, pods and webhooks.
version: 3.5.0
appVersion: v3.5.0
