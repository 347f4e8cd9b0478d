{{- define "whytree.name" -}}
{{ if contains "whytree" .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name | trunc 45 | trimSuffix "-" }}-whytree{{ end }}
{{- end }}

{{/* These take a list of the chart's root and the component: web, worker or migration. */}}

{{- define "whytree.labels" -}}
app.kubernetes.io/name: whytree
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "whytree.metadata" -}}
name: {{ include "whytree.name" (first .) }}-{{ last . }}
labels: {{- include "whytree.labels" . | nindent 2 }}
{{- end }}

{{/* It ends with the container, so that a caller can add to that. */}}
{{- define "whytree.pod" -}}
{{- $values := (first .).Values }}{{ $component := last . }}
{{- $settings := dict }}
{{- if eq $component "web" }}
{{- $settings = dict "WHYTREE_JOB_WORKERS" 0 "WHYTREE_DRAIN_SECONDS" $values.web.drainSeconds "WHYTREE_DATABASE_CONNECTIONS" 12 }}
{{- else if eq $component "worker" }}
{{- $settings = dict "WHYTREE_DASK_SCHEDULER" $values.dask.scheduler }}
{{- end }}
{{- range $name, $value := $values.settings }}{{ $_ := set $settings $name $value }}{{ end -}}
automountServiceAccountToken: false
# Or a Service named whytree would set WHYTREE_PORT.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
# The pod's first process then reaps the orphans of a killed job, as an init would.
shareProcessNamespace: true
imagePullSecrets: {{ toJson $values.image.pullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
volumes:
  - {name: home, emptyDir: {}}
  - {name: scratch, emptyDir: {sizeLimit: {{ $values.scratchSize }}}}
containers:
  - name: {{ $component }}
    image: {{ required "Set image.name to the image that you built, with its tag." $values.image.name | quote }}
    imagePullPolicy: {{ $values.image.pullPolicy }}
    args: [{{ get (dict "web" "serve" "worker" "worker" "migration" "migrate") $component }}]
    securityContext:
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
    resources: {{ toJson (get $values $component).resources }}
    volumeMounts:
      - {name: home, mountPath: /data}
      - {name: scratch, mountPath: /tmp}
    env:
      {{- range list "WHYTREE_DATABASE_URL" "WHYTREE_ADMIN_KEY" }}
      {{- if or (eq $component "web") (eq . "WHYTREE_DATABASE_URL") }}
      - {name: {{ . }}, valueFrom: {secretKeyRef: {name: {{ quote $values.secret }}, key: {{ . }}}}}
      {{- end }}
      {{- if hasKey $settings . }}{{ fail (printf "%s belongs in the Secret, not in settings." .) }}{{ end }}
      {{- end }}
      {{- range $name, $value := $settings }}
      {{- if toString $value }}
      {{- /* As plain text, a million would be 1e+06. */}}
      - {name: {{ $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
      {{- end }}
      {{- end }}
{{- end }}
