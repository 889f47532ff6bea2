# A learner and its scorers. docs/deploy.md says what to change and which Secret to create.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: streamer

resources:
  - base

components:
  - autoscaling  # needs KEDA
  - monitoring  # needs the Prometheus Operator

images:
  - name: solhs-streamer
    newName: solhs-streamer  # where you pushed it
    newTag: 0.1.0
