apiVersion: v1
kind: ConfigMap
metadata:
  name: monitoring
data:
  retention: {{ .Values.retention }}
{{- with .Values.alerts.token }}
---
apiVersion: v1
kind: Secret
metadata:
  name: alerts
stringData:
  token: {{ quote . }}
{{- end }}
