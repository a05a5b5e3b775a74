# The fabric plug-in, which has operations and no types.

plugins:
  fabric: {executor: central_deployment_agent}
