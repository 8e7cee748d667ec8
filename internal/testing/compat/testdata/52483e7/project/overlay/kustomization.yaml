resources: [web.yaml]
images: [{name: web, newTag: "2"}]
