apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

labels:
  - pairs: {app.kubernetes.io/name: streamer}
    includeSelectors: true

resources:
  - learner.yaml
  - scorer.yaml

# Its name holds a hash of its content, so a change restarts the pods.
configMapGenerator:
  - name: streamer
    envs: [settings.env]
