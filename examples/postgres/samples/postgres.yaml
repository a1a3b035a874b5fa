apiVersion: v1
kind: ConfigMap
metadata:
  name: orders-settings
data:
  max_connections: "200"
---
apiVersion: db.example.com/v1
kind: Postgres
metadata:
  name: orders
spec:
  config: orders-settings
