# An overlay to copy: a weekly run with your image and data, and an IAM role in place of keys (on EKS).
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../cronjob]

images:
  - {name: kmeans, newName: registry.example.com/kmeans, newTag: v0.1.0}

patches:
  # Give the role the permissions in ../bucket-policy.json.
  - patch: |
      apiVersion: v1
      kind: ServiceAccount
      metadata:
        name: kmeans
        annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/kmeans"}
  - patch: |
      apiVersion: batch/v1
      kind: CronJob
      metadata:
        name: kmeans
      spec:
        schedule: "0 3 * * 1"
        jobTemplate:
          spec:
            template:
              spec:
                containers:
                  - name: kmeans
                    args:
                      - s3://my-bucket/data
                      - --k=8
                      - --scale=standard
                      - --output=s3://my-bucket/results/weekly/$(JOB_NAME)
                      - --previous=s3://my-bucket/results/weekly
                    env:
                      - {name: AWS_REGION, value: eu-west-1}
