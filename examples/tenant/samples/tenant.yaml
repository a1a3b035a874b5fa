apiVersion: platform.example.com/v1
kind: Tenant
metadata:
  name: payments
spec:
  admins: [payments-developers]
  viewers: [support]
