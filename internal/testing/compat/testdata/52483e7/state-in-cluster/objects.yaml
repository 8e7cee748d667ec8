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
      time: "2026-12-29T17:55:54Z"
    name: shop
    uid: 95be20db-9907-40ca-8cb6-0c339df1b67a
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
      time: "2026-12-29T17:55:54Z"
    name: widgets.example.com
    uid: 0739397c-57a0-472c-841e-8a0a1ab66ffa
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
      time: "2026-12-29T17:55:58Z"
    name: installed
    namespace: shop
    uid: 20336d3e-f239-49b8-a901-64b1b7ca4338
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
      time: "2026-12-29T17:55:55Z"
    name: kept
    namespace: shop
    uid: e140b984-d7fe-4e05-9875-81332e4ffb32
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
      time: "2026-12-29T17:55:55Z"
    name: pruned
    namespace: shop
    uid: 9857ec1c-2ea7-43ea-af17-092d2c982d50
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
      time: "2026-12-29T17:55:57Z"
    name: remote
    namespace: shop
    uid: 6d07dc98-7ee9-4ece-a62d-937afad257f3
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
      time: "2026-12-29T17:55:58Z"
    name: settings
    namespace: shop
    uid: 620a493d-99d1-4cf0-894b-9b4360cea690
- apiVersion: v1
  data:
    password: TUlGNVk1QWR5MDdmZ1ZNeWg4a24=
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
      time: "2026-12-29T17:55:58Z"
    name: login
    namespace: shop
    uid: 0cbb477a-7362-4411-a8a6-4671dfeaf057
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
      time: "2026-12-29T17:55:55Z"
    name: web
    namespace: shop
    uid: f9a8e772-31d7-4ef4-819f-04c7b83a52a3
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
      time: "2026-12-29T17:55:57Z"
    name: web
    namespace: shop
    uid: 13631a0c-d171-4123-9578-42df2760ca77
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
      time: "2026-12-29T17:55:55Z"
    name: first
    namespace: shop
    uid: d735672b-2530-4258-8149-21086c6b4d4d
  spec:
    size: 1
