# One run, with its NATS. See docs/deploy.md, and ../example for an overlay.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../nats, job.yaml]
