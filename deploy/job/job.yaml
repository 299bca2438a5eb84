apiVersion: v1
kind: ServiceAccount
metadata:
  name: kmeans
# kmeans never calls the Kubernetes API. Workload identity mounts a token of its own.
automountServiceAccountToken: false
---
apiVersion: batch/v1
kind: Job
metadata:
  name: kmeans
spec:
  # Index 0 coordinates and the others work. Keep the two counts equal.
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # The coordinator's success ends the Job, and with it any worker that came too late to hear of the job.
  successPolicy:
    rules:
      - succeededIndexes: "0"
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
      # Wrong settings and bad data. Any other failure is retried, and the retry resumes.
      - action: FailJob
        onExitCodes: {containerName: kmeans, operator: In, values: [64, 65]}
  backoffLimit: 12 # for all the pods together
  activeDeadlineSeconds: 21600
  template:
    metadata:
      labels: {app.kubernetes.io/name: kmeans}
    spec:
      restartPolicy: Never
      serviceAccountName: kmeans
      # Otherwise the Service kmeans-nats would add variables that start with KMEANS_, as settings do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: kmeans
          image: kmeans
          command:
            - sh
            - -c
            - if [ "$JOB_COMPLETION_INDEX" = 0 ]; then exec kmeans fit "$@"; else exec kmeans worker --once; fi
            - sh
          # The arguments of kmeans fit. It starts with two of the three workers, so a pending pod holds up nothing.
          args: [s3://my-bucket/data, --k=12, --output=s3://my-bucket/results/once, --workers=2]
          env:
            - name: JOB_NAME
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/job-name']"}
            # A worker with --once serves the first job that it hears of, so each Job has a pool of its own.
            - name: KMEANS_POOL
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']"}
            - {name: KMEANS_NATS, value: "nats://kmeans-nats:4222"}
            - name: KMEANS_NATS_TOKEN
              valueFrom:
                secretKeyRef: {name: kmeans-nats, key: token}
            - {name: KMEANS_CACHE_DIR, value: /var/cache/kmeans}
            # The kubelet cannot see files that have no name, so the sizeLimit below does not bound the cache.
            - {name: KMEANS_CACHE_SIZE, value: 19GiB}
            - {name: KMEANS_LOG_FORMAT, value: json}
            - {name: KMEANS_METRICS_ADDR, value: "0.0.0.0:9090"}
          # AWS_* variables, where there is no workload identity.
          envFrom:
            - secretRef: {name: kmeans-s3, optional: true}
          ports:
            - {name: metrics, containerPort: 9090}
          # --threads and --memory follow the limits.
          resources:
            requests: {cpu: "2", memory: 4Gi, ephemeral-storage: 20Gi}
            limits: {cpu: "2", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /var/cache/kmeans}
      volumes:
        - name: cache
          emptyDir: {sizeLimit: 20Gi}
