apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: {{ randAlphaNum 20 | quote }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  token: {{ .Values.token }}
  themed: "{{ not (empty (lookup "v1" "ConfigMap" .Release.Namespace "theme")) }}"
