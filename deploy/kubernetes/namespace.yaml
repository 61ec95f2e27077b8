apiVersion: v1
kind: Namespace
metadata:
  name: statewalk
  labels:
    # Only the executors and submit fall short of `restricted`, by their seccomp, AppArmor and procMount.
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: restricted
    pod-security.kubernetes.io/audit: restricted
