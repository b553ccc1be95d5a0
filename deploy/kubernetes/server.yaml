# A StatefulSet for its stable names, by which every proxy hashes a session to the same replica.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: server
spec:
  serviceName: server
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: server}
  template:
    metadata:
      labels: {app: server}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: server}
      containers:
        - name: server
          image: fleetloc
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: redis, key: password}
            - {name: FLEETLOC_SERVER_REDIS, value: "redis://:$(REDIS_PASSWORD)@redis"}
            - {name: FLEETLOC_SERVER_CREDENTIALS, value: /etc/fleetloc}
            - {name: FLEETLOC_SERVER_METRICS, value: "0.0.0.0:9464"}
            # The server sees the node's cores, and under cgroup v1 its memory too.
            - {name: FLEETLOC_SERVER_THREADS, value: "2"}
            - {name: FLEETLOC_SERVER_MAX_MEMORY_MB, value: "3072"}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          # Kubernetes' own gRPC probe cannot speak TLS.
          readinessProbe:
            exec:
              command: [fleetloc-server, health]
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            exec:
              command: [fleetloc-server, health]
            periodSeconds: 20
            timeoutSeconds: 5
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: credentials, mountPath: /etc/fleetloc, readOnly: true}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: credentials
          secret: {secretName: credentials, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: server
spec:
  clusterIP: None
  # The proxy's own check is quicker than readiness.
  publishNotReadyAddresses: true
  selector: {app: server}
  ports:
    - {name: grpc, port: 50051}
    - {name: metrics, port: 9464}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: server
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: server}
