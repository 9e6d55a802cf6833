apiVersion: v2
name: holdfast
description: An operator for database backups that are verified by restoring them
type: application
version: 0.2.0
appVersion: "0.2.0"
# Native sidecar containers are on by default from 1.29.
kubeVersion: ">=1.29.0-0"
home: https://github.com/holdfast-db/holdfast
keywords: [backup, postgresql, mysql, mariadb, operator]
