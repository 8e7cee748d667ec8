{{- $login := lookup "v1" "Secret" .Release.Namespace "db-login" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: app
  annotations:
    iam.gke.io/gcp-service-account: {{ .Values.role | quote }}
---
apiVersion: v1
kind: Secret
metadata: {name: app}
stringData:
  url: postgres://app:{{ dig "data" "password" nil $login | required "db-login is missing" | b64dec }}@{{ .Values.host }}/app
