{{- if .Values.serviceMonitor.enabled }}
{{- $web := list . "web" -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "whytree.metadata" $web | nindent 2 }}
  {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "whytree.labels" $web | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      authorization:
        credentials: {name: {{ quote .Values.secret }}, key: {{ quote .Values.serviceMonitor.secretKey }}}
{{- end }}
