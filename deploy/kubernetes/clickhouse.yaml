apiVersion: v1
kind: Service
metadata:
  name: clickhouse
spec:
  selector: {app.kubernetes.io/name: clickhouse}
  ports:
    - {name: native, port: 9000}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: clickhouse
spec:
  serviceName: clickhouse
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: clickhouse}
  template:
    metadata:
      labels: {app.kubernetes.io/name: clickhouse}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 101
        runAsGroup: 101
        fsGroup: 101
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: clickhouse
          image: clickhouse/clickhouse-server:26.7
          command: [clickhouse-server, --config-file=/etc/statewalk/clickhouse.xml]
          env:
            - name: CLICKHOUSE_PASSWORD
              valueFrom:
                secretKeyRef: {name: clickhouse, key: password}
            - {name: CLICKHOUSE_LISTEN, value: 0.0.0.0}
            - {name: CLICKHOUSE_PORT, value: "9000"}
            - {name: CLICKHOUSE_DATA, value: /var/lib/clickhouse/}
            - {name: CLICKHOUSE_WATCHDOG_ENABLE, value: "0"}
          ports:
            - {name: native, containerPort: 9000}
          readinessProbe:
            tcpSocket: {port: native}
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 6Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/statewalk, readOnly: true}
            - {name: data, mountPath: /var/lib/clickhouse}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: clickhouse}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
