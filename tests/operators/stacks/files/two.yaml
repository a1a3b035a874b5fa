apiVersion: v1
kind: ConfigMap
metadata:
  name: one
data:
  snake_case: "on"
---
apiVersion: backup.example/v1
kind: Plan
metadata:
  name: two
spec:
  enabled: yes
  port: 11211
