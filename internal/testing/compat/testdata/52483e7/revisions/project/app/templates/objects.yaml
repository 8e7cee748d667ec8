apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: {{ randAlphaNum 20 | quote }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {edition: {{ .Values.edition }}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: migrated
  annotations: {helm.sh/hook: "pre-upgrade,pre-rollback"}
data: {edition: {{ .Values.edition }}}
