name: Calor::Operation
description: One of a blueprint's scripts or fabric tasks, which runs again when a property changes
properties:
  id: {type: string, required: true, description: What tells it from the stack's other operations}
  operation: {type: string, required: true, description: Its interface and name}
  runs_at: {type: string, required: true, description: 'One of install, update, uninstall and request'}
  runner: {type: string, required: true, update_allowed: true, description: What runs and where}
  script_path: {type: string, update_allowed: true, description: Where the script came from}
  script: {type: string, update_allowed: true, description: The script's text}
  inputs: {type: any, update_allowed: true, description: The operation's inputs}
  properties: {type: any, update_allowed: true, description: The properties of its nodes}
  after: {type: any, update_allowed: true, description: Changes when what it builds on is redone}
  changes: {type: any, update_allowed: true, description: What has changed for its node's install operations since they ran}
  obstacle: {type: string, update_allowed: true, description: Why it can only be simulated}
attributes:
  written: {type: map, description: The runtime properties that it set on each of its instances}
  run: {type: string, description: Differs when the operation has run with other properties}
