# The state and its key are kept in the cloud, so a job needs only the cloud's credentials.
state: swift://calor-state?key=barbican:calor-state
cloud: prod
rules: [rules.yaml]
stacks:
  app:
    template: app.yaml
    parameters:
      flavor: m1.tiny
    protect: [data]
