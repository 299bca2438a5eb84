# The Job of ../job on a schedule. See docs/deploy.md, and ../example for an overlay.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../job, cronjob.yaml]

patches:
  # The Job only serves as the CronJob's template, so it is left out of the output.
  # Each run has a folder named after its Job, in which a retry resumes, and takes its ids from the run before.
  - patch: |
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: kmeans
        annotations: {config.kubernetes.io/local-config: "true"}
      spec:
        template:
          spec:
            containers:
              - name: kmeans
                args:
                  - s3://my-bucket/data
                  - --k=12
                  - --output=s3://my-bucket/results/nightly/$(JOB_NAME)
                  - --previous=s3://my-bucket/results/nightly
                  - --workers=2

replacements:
  - source: {kind: Job, name: kmeans, fieldPath: spec}
    targets:
      - select: {kind: CronJob, name: kmeans}
        fieldPaths: [spec.jobTemplate.spec]
