# The script plug-in, which the base types also bring.

plugins:
  script: {executor: host_agent}
