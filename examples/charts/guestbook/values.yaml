replicas: 1
image: nginxinc/nginx-unprivileged:1.27
migration:
  image: busybox:1.37
