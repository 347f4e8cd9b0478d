{{- $worker := list . "worker" -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "whytree.metadata" $worker | nindent 2 }}
spec:
  {{- if not .Values.worker.autoscaling.enabled }}
  replicas: {{ .Values.worker.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "whytree.labels" $worker | nindent 6 }}
  template:
    metadata:
      labels: {{- include "whytree.labels" $worker | nindent 8 }}
    # It has no port to probe. If it stalls, its job's lease runs out and another worker takes that over.
    spec: {{- include "whytree.pod" $worker | nindent 6 }}
