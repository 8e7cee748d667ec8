# What the simulated kubelets and the simulated volume provisioner do.
# KWOK acts on a pod by name, so each patch carries the UID, and removePods does the deleting.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: ClusterLogs
metadata: {name: every-container}
spec:
  logs:
    - {logsFile: pod.log, previousLogsFile: pod.log}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-starts}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - {key: .status.phase, operator: NotIn, values: [Running]}
  next:
    statusTemplate: |
      phase: Running
      addresses: [{type: InternalIP, address: {{ NodeIP }}}]
      daemonEndpoints: {kubeletEndpoint: {Port: {{ NodePort }}}}
      conditions:
        - {type: Ready, status: "True", reason: KubeletReady, lastTransitionTime: {{ Now | Quote }}}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-starts}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.startTime, operator: DoesNotExist}
  steps:
    - patch:
        subresource: status
        template: |
          metadata: {uid: {{ Quote .metadata.uid }}}
          status:
            {{ $now := Now | Quote }}
            {{ $fate := dig "metadata" "labels" "kdeploy.test/fate" "" . }}
            {{ $ready := not (has $fate (list "image-pull" "fail" "hang")) }}
            {{ $restarts := eq .spec.restartPolicy "Always" }}
            {{ $crashed := printf "{terminated: {exitCode: 1, reason: Error, startedAt: %s, finishedAt: %s}}" $now $now }}
            {{ if eq $fate "image-pull" }}
            phase: Pending
            {{ else if and (eq $fate "fail") (not $restarts) }}
            phase: Failed
            {{ else }}
            phase: Running
            {{ end }}
            startTime: {{ $now }}
            hostIP: {{ NodeIP }}
            podIP: {{ PodIPWith .spec.nodeName (or .spec.hostNetwork false) .metadata.uid .metadata.name .metadata.namespace }}
            conditions:
              - {type: Initialized, status: "True", lastTransitionTime: {{ $now }}}
            {{ range list "ContainersReady" "Ready" }}
              - type: {{ . }}
                status: "{{ ternary "True" "False" $ready }}"
                reason: "{{ ternary "" "ContainersNotReady" $ready }}"
                lastTransitionTime: {{ $now }}
            {{ end }}
            initContainerStatuses:
            {{ range .spec.initContainers }}
              - name: {{ Quote .name }}
                image: {{ Quote .image }}
                ready: true
                state: {terminated: {exitCode: 0, reason: Completed, startedAt: {{ $now }}, finishedAt: {{ $now }}}}
            {{ end }}
            containerStatuses:
            {{ range .spec.containers }}
              - name: {{ Quote .name }}
                image: {{ Quote .image }}
                ready: {{ $ready }}
            {{ if eq $fate "image-pull" }}
                state: {waiting: {reason: ImagePullBackOff, message: {{ printf "Back-off pulling image %q" .image | Quote }}}}
            {{ else if ne $fate "fail" }}
                state: {running: {startedAt: {{ $now }}}}
            {{ else if $restarts }}
                restartCount: 1
                state: {waiting: {reason: CrashLoopBackOff, message: back-off restarting failed container}}
                lastState: {{ $crashed }}
            {{ else }}
                state: {{ $crashed }}
            {{ end }}
            {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-succeeds}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .spec.restartPolicy, operator: NotIn, values: [Always]}
      - {key: '.status.conditions[] | select(.type == "Ready") | .status', operator: In, values: ["True"]}
  steps:
    - patch:
        subresource: status
        template: |
          metadata: {uid: {{ Quote .metadata.uid }}}
          status:
            {{ $now := Now | Quote }}
            phase: Succeeded
            conditions:
              - {type: ContainersReady, status: "False", reason: PodCompleted}
              - {type: Ready, status: "False", reason: PodCompleted}
            containerStatuses:
            {{ range .spec.containers }}
              - name: {{ Quote .name }}
                image: {{ Quote .image }}
                state: {terminated: {exitCode: 0, reason: Completed, startedAt: {{ $now }}, finishedAt: {{ $now }}}}
            {{ end }}
---
# The scheduler selects a node once a pod uses the claim. The controller manager binds the volume.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: claim-gets-a-volume}
spec:
  resourceRef: {apiGroup: v1, kind: PersistentVolumeClaim}
  selector:
    matchAnnotations: {volume.kubernetes.io/storage-provisioner: kdeploy.test/simulated}
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .spec.volumeName, operator: DoesNotExist}
  steps:
    - apply:
        template: |
          apiVersion: v1
          kind: PersistentVolume
          metadata:
            name: pvc-{{ .metadata.uid }}
            annotations: {pv.kubernetes.io/provisioned-by: kdeploy.test/simulated}
          spec:
            storageClassName: {{ Quote .spec.storageClassName }}
            accessModes: {{ toJson .spec.accessModes }}
            volumeMode: {{ .spec.volumeMode }}
            capacity: {{ toJson .spec.resources.requests }}
            persistentVolumeReclaimPolicy: Delete
            hostPath: {path: /simulated}
            claimRef: {{ pick .metadata "namespace" "name" "uid" | toJson }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: released-volume-goes}
spec:
  resourceRef: {apiGroup: v1, kind: PersistentVolume}
  selector:
    matchAnnotations: {pv.kubernetes.io/provisioned-by: kdeploy.test/simulated}
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .spec.persistentVolumeReclaimPolicy, operator: In, values: [Delete]}
      - {key: .status.phase, operator: In, values: [Released]}
  next: {delete: true}
