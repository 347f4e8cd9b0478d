apiVersion: v2
name: whytree
description: Whytree's web and job workers, on a PostgreSQL of yours
type: application
version: 0.1.0
kubeVersion: ">=1.27.0-0"
