{{- $web := list . "web" -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "whytree.metadata" $web | nindent 2 }}
spec:
  {{- if not .Values.web.autoscaling.enabled }}
  replicas: {{ .Values.web.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "whytree.labels" $web | nindent 6 }}
  template:
    metadata:
      labels: {{- include "whytree.labels" $web | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: {{ add .Values.web.drainSeconds 20 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "whytree.labels" $web | nindent 14 }}
      {{- include "whytree.pod" $web | nindent 6 }}
          ports:
            - {name: http, containerPort: 8000}
          # Only the start asks /ready. Later an outage of the database, or the next release's migration,
          # would take every pod out at once, though each can still predict.
          startupProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
---
apiVersion: v1
kind: Service
metadata: {{- include "whytree.metadata" $web | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "whytree.labels" $web | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "whytree.metadata" $web | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "whytree.labels" $web | nindent 6 }}
