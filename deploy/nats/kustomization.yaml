# One NATS server, for any number of Jobs. It stores nothing, and jobs outlast its restart.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [nats.yaml]
