# Has the Prometheus Operator scrape both roles.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - pods.yaml
