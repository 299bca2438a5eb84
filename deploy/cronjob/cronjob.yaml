apiVersion: batch/v1
kind: CronJob
metadata:
  name: kmeans
spec:
  schedule: "0 3 * * *"
  timeZone: Etc/UTC
  # A run needs the result of the one before. The Job's deadline keeps a hung run from blocking the later ones.
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec: {} # filled in by kustomization.yaml
