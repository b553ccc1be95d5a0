apiVersion: apps/v1
kind: Deployment
metadata:
  name: proxy
spec:
  replicas: 2
  selector:
    matchLabels: {app: proxy}
  template:
    metadata:
      labels: {app: proxy}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: haproxy
          image: haproxy:2.6
          env:
            - {name: PROXY_LISTEN, value: ":50051"}
            - {name: PROXY_CREDENTIALS, value: /etc/fleetloc}
            - {name: PROXY_FOLLOW_DNS, value: "1"}
            - {name: REPLICA_0, value: "server-0.server.fleetloc.svc.cluster.local:50051"}
            - {name: REPLICA_1, value: "server-1.server.fleetloc.svc.cluster.local:50051"}
            - {name: REPLICA_2, value: "server-2.server.fleetloc.svc.cluster.local:50051"}
          ports:
            - {name: grpc, containerPort: 50051}
          readinessProbe:
            tcpSocket: {port: grpc}
          resources:
            requests: {cpu: "1", memory: 512Mi}
          volumeMounts:
            - {name: config, mountPath: /usr/local/etc/haproxy, readOnly: true}
            - {name: credentials, mountPath: /etc/fleetloc, readOnly: true}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: config
          configMap: {name: proxy}
        - name: credentials
          secret: {secretName: credentials, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: fleetloc
spec:
  type: LoadBalancer
  selector: {app: proxy}
  ports:
    - {name: grpc, port: 50051}
