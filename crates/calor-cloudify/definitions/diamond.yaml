# The diamond plug-in, which has operations and no types.

plugins:
  diamond: {executor: host_agent}
