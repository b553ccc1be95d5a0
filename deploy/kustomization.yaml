# Three replicas on one Redis, behind HAProxy. docs/operations.md has the commands, and the two
# secrets that must exist first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: fleetloc
resources:
  - kubernetes/namespace.yaml
  - kubernetes/redis.yaml
  - kubernetes/server.yaml
  - kubernetes/proxy.yaml
configMapGenerator:
  - name: proxy
    files: [haproxy.cfg]
images:
  # Name your own registry's copy here.
  - name: fleetloc
    newName: fleetloc
    newTag: 0.1.0
