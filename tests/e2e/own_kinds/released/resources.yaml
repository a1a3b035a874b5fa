apiVersion: example.com/v1
kind: WebApp
metadata:
  name: store
spec:
  image: nginxinc/nginx-unprivileged:1.28-alpine
  host: store.example.com
---
apiVersion: trial.example.com/v1
kind: Keeper
metadata:
  name: keeper
spec: {}
---
apiVersion: trial.example.com/v1
kind: Optioned
metadata:
  name: optioned
spec: {}
---
apiVersion: trial.example.com/v1
kind: Ordered
metadata:
  name: ordered
spec: {}
---
apiVersion: trial.example.com/v1
kind: Wired
metadata:
  name: wired
spec: {}
