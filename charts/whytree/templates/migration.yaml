{{- $migration := list . "migration" -}}
apiVersion: batch/v1
kind: Job
metadata: {{- include "whytree.metadata" $migration | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  template:
    metadata:
      labels: {{- include "whytree.labels" $migration | nindent 8 }}
    spec:
      restartPolicy: Never
      {{- include "whytree.pod" $migration | nindent 6 }}
