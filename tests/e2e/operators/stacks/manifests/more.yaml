apiVersion: v1
kind: ConfigMap
metadata:
  name: from-a-file
data:
  greeting: hello
