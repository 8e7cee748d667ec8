- apiVersion: v1
  kind: Namespace
  metadata:
    labels:
      kdeploy.io/deployment: shop
      kubernetes.io/metadata.name: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-25T17:13:28Z"
    name: shop
    uid: 0ba45eda-c7e5-429b-b1a5-e5d3d45314de
  spec:
    finalizers:
    - kubernetes
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    generation: 1
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: apiextensions.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
        f:spec:
          f:group: {}
          f:names:
            f:kind: {}
            f:plural: {}
          f:scope: {}
          f:versions: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-25T17:13:29Z"
    name: widgets.example.com
    uid: fdb35f48-d6d9-442a-bf9e-054d07bd753c
  spec:
    conversion:
      strategy: None
    group: example.com
    names:
      kind: Widget
      listKind: WidgetList
      plural: widgets
      singular: widget
    scope: Namespaced
    versions:
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
      served: true
      storage: true
- apiVersion: v1
  kind: ConfigMap
  metadata:
    annotations:
      helm.sh/hook: pre-install
    labels:
      kdeploy.io/hook-of: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:helm.sh/hook: {}
          f:labels:
            .: {}
            f:kdeploy.io/hook-of: {}
      manager: kdeploy
      operation: Update
      time: "2026-12-25T17:13:30Z"
    name: installed
    namespace: shop
    uid: 862af6a8-81ce-4fb8-aaa9-b15a19e80f0e
- apiVersion: v1
  kind: ConfigMap
  metadata:
    annotations:
      helm.sh/resource-policy: keep
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:helm.sh/resource-policy: {}
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-25T17:13:29Z"
    name: kept
    namespace: shop
    uid: 4bd126b6-ee26-4965-b664-a6cbc5734e04
- apiVersion: v1
  kind: ConfigMap
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-25T17:13:29Z"
    name: pruned
    namespace: shop
    uid: 704d52ad-e086-45d9-a971-d3cf0feae8cc
- apiVersion: v1
  kind: ConfigMap
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-25T17:13:29Z"
    name: remote
    namespace: shop
    uid: f92c8ca8-7d2f-4453-a5cf-4e55c676e87b
- apiVersion: v1
  data:
    themed: "false"
    token: sample-token-8fj2
  kind: ConfigMap
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:themed: {}
          f:token: {}
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-25T17:13:30Z"
    name: settings
    namespace: shop
    uid: e3862439-77df-4e3a-b197-018f98e3b6bd
- apiVersion: v1
  data:
    password: S0YxZVhtME5zNmxUVW5XN0VoQ1g=
  kind: Secret
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:password: {}
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-25T17:13:30Z"
    name: login
    namespace: shop
    uid: 5ddc0348-49bd-4017-9008-5e762ca914f6
  type: Opaque
- apiVersion: v1
  imagePullSecrets:
  - name: registry
  kind: ServiceAccount
  metadata:
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:imagePullSecrets: {}
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-25T17:13:29Z"
    name: web
    namespace: shop
    uid: 43025132-97c8-4e85-a296-b12783b5a88f
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
    generation: 1
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
        f:spec:
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"main"}:
                  .: {}
                  f:image: {}
                  f:name: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-25T17:13:30Z"
    name: web
    namespace: shop
    uid: 1082784c-8f1b-480f-83b4-56bbd6bba591
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: web
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: web
      spec:
        containers:
        - image: web:2
          imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
- apiVersion: example.com/v1
  kind: Widget
  metadata:
    generation: 1
    labels:
      kdeploy.io/deployment: shop
    managedFields:
    - apiVersion: example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kdeploy.io/deployment: {}
        f:spec:
          .: {}
          f:size: {}
      manager: kdeploy
      operation: Apply
      time: "2026-12-25T17:13:29Z"
    name: first
    namespace: shop
    uid: e62ecf87-bf76-4c03-87de-9b54036bd4fb
  spec:
    size: 1
