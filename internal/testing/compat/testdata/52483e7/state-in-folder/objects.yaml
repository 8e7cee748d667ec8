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
      time: "2026-12-29T17:56:42Z"
    name: shop
    uid: 1ec863aa-30d6-4cbf-968d-d11cae2551a8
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
      time: "2026-12-29T17:56:42Z"
    name: widgets.example.com
    uid: 8ed8762b-2e81-4423-b27c-e5c44c70b7af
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
      time: "2026-12-29T17:56:45Z"
    name: installed
    namespace: shop
    uid: 5945285b-4580-48e3-89d7-5eeedecbf4eb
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
      time: "2026-12-29T17:56:43Z"
    name: kept
    namespace: shop
    uid: a7e3b1aa-dc8a-45b8-a4e9-ca267523ab1b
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
      time: "2026-12-29T17:56:43Z"
    name: pruned
    namespace: shop
    uid: 2d775f05-662f-445a-b408-c97a7511ad2d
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
      time: "2026-12-29T17:56:43Z"
    name: remote
    namespace: shop
    uid: 5bc1b705-dd89-4c77-994e-80850a6d60c8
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
      time: "2026-12-29T17:56:45Z"
    name: settings
    namespace: shop
    uid: 983a421c-1cb9-4edb-8a39-10b7959a7689
- apiVersion: v1
  data:
    password: dWhXZTdnWVFjRUg3dHpPa3BLMTQ=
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
      time: "2026-12-29T17:56:45Z"
    name: login
    namespace: shop
    uid: 4e22c2df-a856-49aa-968a-2b254f49fc23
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
      time: "2026-12-29T17:56:43Z"
    name: web
    namespace: shop
    uid: ece52da3-96ba-4a53-b894-599a7118d480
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
      time: "2026-12-29T17:56:45Z"
    name: web
    namespace: shop
    uid: c7b34977-0f68-433a-b765-b10bfce826fb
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
      time: "2026-12-29T17:56:43Z"
    name: first
    namespace: shop
    uid: 379d730c-a5ed-455d-8332-c881366ae409
  spec:
    size: 1
