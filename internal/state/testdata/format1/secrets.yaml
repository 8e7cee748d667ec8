# The checkpoint is cut into two small chunks, to cover a large blob's layout.
- data:
    gzip: H4sIAAAAAAAE/wBhAJ7/ewogICJ2ZXJzaW9uIjogMSwKICAicHJvdmlkZXIiOiAibm9uZSIsCiAgImtleSI6ICJvcGt5TnRQRFN5OHhyOGdUQnpIRmE2RVR4VjRkTW9lUW9aUmM3aE02djU4PSIKfQEAAP//0RtzCGEAAAA=
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":97,"sha256":"cbb0d4b85bf317737d6e15676cffde835cbee952a43c20b86fef61f68e417752","modified":"2026-12-25T11:08:43.584224094Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: kdeploy/app/data-key.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: app
    name: kdeploy-app-data-key-json-6621b8757095802e
  type: kdeploy.io/state
- data:
    gzip: H4sIAAAAAAAE/wAMAPP/cGxhaW4gcmVjb3JkAQAA///yrp7rDAAAAA==
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":12,"sha256":"c840a1971cd83639708eef0164facfa8298d597ea815866242eb91bd03e170dc","modified":"2026-12-25T11:08:43.593830138Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: kdeploy/app/plain
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: app
    name: kdeploy-app-plain-bdf7c92897ef0dd2
  type: kdeploy.io/state
- data:
    gzip: H4sIAAAAAAAE/wBWAKn/a2RlcGxveSBzZWFsZWQgMQqReqL86Ve0u/FQ/iMlglQ3F3B97QH3PjUEUgBbn5geNaPQCXvIUnDslFZgZrRshE17qEV5F5awpjYCHnjIEk2uPagdyWsBAAD//0aJrxxWAAAA
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":86,"sha256":"8aa441603348df698a1aa96a2dcc15e57c1a571703847ca465e02d38056abb42","modified":"2026-12-25T11:08:43.620818602Z","contentType":"application/octet-stream"}'
      kdeploy.io/state-key: kdeploy/app/sealed
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: app
    name: kdeploy-app-sealed-4f341fd9ea170abf
  type: kdeploy.io/state
- data:
    gzip: H4sIAAAAAAAE/wAOAPH/eyJ2ZXI=
  metadata:
    annotations:
      kdeploy.io/state-key: .pulumi/stacks/app/web.json
    labels:
      kdeploy.io/state: chunk
      kdeploy.io/state-of: app
    name: kdeploy-app-web-json-bc61428cbc60e790-k3vq7m2xad-0
  type: kdeploy.io/state
- data:
    gzip: c2lvbiI6IDN9AQAA//9MGAkwDgAAAA==
  metadata:
    annotations:
      kdeploy.io/state-key: .pulumi/stacks/app/web.json
    labels:
      kdeploy.io/state: chunk
      kdeploy.io/state-of: app
    name: kdeploy-app-web-json-bc61428cbc60e790-k3vq7m2xad-1
  type: kdeploy.io/state
- data:
    gzip: ""
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":14,"sha256":"03ccd6c9d91f2d2047e8f4f2bcbe6ea9ecf6152fb54387c3b8d161002a9ac872","modified":"2026-12-25T11:08:43.668303933Z","chunks":["kdeploy-app-web-json-bc61428cbc60e790-k3vq7m2xad-0","kdeploy-app-web-json-bc61428cbc60e790-k3vq7m2xad-1"],"contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: .pulumi/stacks/app/web.json
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: app
    name: kdeploy-app-web-json-bc61428cbc60e790
  type: kdeploy.io/state
- data:
    gzip: H4sIAAAAAAAE/wALAPT/dmVyc2lvbjogMQoBAAD//1RWifYLAAAA
  metadata:
    annotations:
      kdeploy.io/state-header: '{"version":1,"size":11,"sha256":"cd22e9e9cb232bcd0a7ef6520716c646de08edfc788ea486934fd0ee80dfa494","modified":"2026-12-25T11:08:43.660916459Z","contentType":"text/plain;
        charset=utf-8"}'
      kdeploy.io/state-key: .pulumi/meta.yaml
    labels:
      kdeploy.io/state: head
      kdeploy.io/state-of: ""
    name: kdeploy-pulumi-meta-yaml-745d0ac998a91210
  type: kdeploy.io/state
