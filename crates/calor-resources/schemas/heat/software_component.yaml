name: OS::Heat::SoftwareComponent
description: Scripts for the stages of one piece of software's life
properties:
  configs:
    description: The scripts, at most one for each action
    type: list
    required: true
    constraints:
      - length: {min: 1}
    items:
      type: map
      schema:
        actions:
          description: The actions that run this script
          type: list
          default: [CREATE, UPDATE]
          constraints:
            - length: {min: 1}
          items: {type: string}
        config:
          description: The script
          type: string
        tool:
          description: The tool in the guest that runs it
          type: string
          required: true
  inputs:
    description: The values that a deployment passes in
    type: list
    items:
      type: map
      schema:
        name:
          description: What the script calls it
          type: string
          required: true
        description:
          description: A note for people
          type: string
        type:
          description: The kind of value
          type: string
          default: String
          constraints:
            - allowed_values: [String, Number, CommaDelimitedList, Json, Boolean]
        default:
          description: The value if the deployment gives none
          type: any
        replace_on_change:
          description: Whether a new value replaces the deployment instead of updating it
          type: boolean
          default: false
  outputs:
    description: The values that a deployment gets back
    type: list
    items:
      type: map
      schema:
        name:
          description: What the script calls it
          type: string
          required: true
        description:
          description: A note for people
          type: string
        type:
          description: The kind of value
          type: string
          default: String
          constraints:
            - allowed_values: [String, Number, CommaDelimitedList, Json, Boolean]
        error_output:
          description: Whether a value in it fails the deployment
          type: boolean
          default: false
  options:
    description: Settings for the tool that runs it
    type: map
attributes:
  config:
    description: Always null, as in Heat
    type: string
