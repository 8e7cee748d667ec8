apiVersion: demo.example.com/v1
kind: Audience
metadata:
  name: world
spec:
  languages: [en, fr]
---
apiVersion: demo.example.com/v1
kind: Greeting
metadata:
  name: hello
spec:
  text: Hello
  audience: world
