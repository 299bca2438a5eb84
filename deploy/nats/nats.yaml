apiVersion: apps/v1
kind: Deployment
metadata:
  name: kmeans-nats
spec:
  replicas: 1
  # Two servers that are no cluster would split a job's pods between them.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: kmeans-nats}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kmeans-nats}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: nats
          image: nats:2.15.3-alpine
          # The token stays off the command line. An empty one would let everybody in, so it stops the server.
          command:
            - sh
            - -c
            - |
              : "${NATS_TOKEN:?}"
              exec nats-server --addr 0.0.0.0 --port 4222 --config /dev/stdin <<EOF
              authorization { token: '$NATS_TOKEN' }
              EOF
          env:
            - name: NATS_TOKEN
              valueFrom:
                secretKeyRef: {name: kmeans-nats, key: token}
          ports:
            - {name: client, containerPort: 4222}
          readinessProbe:
            tcpSocket: {port: client}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: kmeans-nats
spec:
  selector: {app.kubernetes.io/name: kmeans-nats}
  ports:
    - {name: client, port: 4222, targetPort: client}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: kmeans-nats
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: kmeans-nats}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: kmeans}
      ports:
        - port: client
